/* Exchanges whose sizes or partners may change from call to call, and the same as a plan. */
#include "groups/shared.h"
#include "transfer/transfer.h"

enum { BELOW, ABOVE, SIDES };

/* A block of doubles for each peer, and one from each. */
typedef struct exchange {
    bench_transfer transfer;
    size_t count; /* in a block */
    double *sent, *arrived;
    msv_buffer *send, *recv;
    msv_plan *plan;
} exchange;

#define PEERS(end) msv_span(e->transfer.ends[end].peers, SIDES)
BENCH_LOOP(with_all, const exchange *e, msv_exchange(bench_job.world, e->send, e->recv))
BENCH_LOOP(with_neighbours, const exchange *e,
           msv_exchange_neighbours(bench_job.world, PEERS(BENCH_SENT), e->send, e->recv,
                                   .from = PEERS(BENCH_RECEIVED)))
BENCH_LOOP(by_plan, const exchange *e,
           msv_plan_run(e->plan, msv_span(e->sent, SIDES * e->count),
                        .to = msv_span(e->arrived, SIDES * e->count)))

#if MSV_HAVE_MPI
BENCH_LOOP(by_alltoall, const exchange *e,
           MPI_Alltoall(e->sent, (int)e->count, MPI_DOUBLE, e->arrived, (int)e->count, MPI_DOUBLE,
                        MPI_COMM_WORLD))
#endif

static msv_plan *new_plan(size_t count, const int *to, const int *from) {
    msv_layout *below = msv_layout_subarray(double, {SIDES * count, 0, count});
    msv_layout *above = msv_layout_subarray(double, {SIDES * count, count, count});
    const msv_plan_entry entries[] = {{to[BELOW], below, NULL},
                                      {to[ABOVE], above, NULL},
                                      {from[BELOW], NULL, below},
                                      {from[ABOVE], NULL, above}};
    msv_plan *plan = msv_plan_new(bench_job.world, entries, MSV_LENGTH(entries));
    msv_layout_free(below);
    msv_layout_free(above);
    return plan;
}

static void exchange_row(const char *name, bench_loop *missive, size_t bytes) {
    const int ranks = bench_job.size;
    const bool in_ring = missive != with_all;
    const size_t blocks = in_ring ? SIDES : (size_t)ranks;
    if (!bench_row(bytes, 2 * blocks * bytes, "%s", name))
        return;
    exchange e = {bench_transfer_make(blocks),
                  .count = bytes / sizeof(double),
                  .sent = bench_alloc(blocks * bytes),
                  .arrived = bench_alloc(blocks * bytes),
                  .send = bench_alloc(blocks * sizeof(msv_buffer)),
                  .recv = bench_alloc(blocks * sizeof(msv_buffer))};
    for (int i = 0; i < (int)blocks; i++) {
        const int step = i == BELOW ? -1 : 1;
        double *sent = e.sent + (size_t)i * e.count;
        double *arrived = e.arrived + (size_t)i * e.count;
        e.send[i] = msv_span(sent, e.count);
        e.recv[i] = msv_span(arrived, e.count);
        bench_transfer_add(&e.transfer, BENCH_SENT, in_ring ? (bench_job.rank + ranks + step) % ranks : i,
                           bench_box_matrix(sent, 1, e.count, 1));
        bench_transfer_add(&e.transfer, BENCH_RECEIVED, in_ring ? (bench_job.rank + ranks - step) % ranks : i,
                           bench_box_matrix(arrived, 1, e.count, 1));
    }
    if (missive == by_plan)
        e.plan = new_plan(e.count, e.transfer.ends[BENCH_SENT].peers, e.transfer.ends[BENCH_RECEIVED].peers);
    const bench_side alltoall = {"MPI_Alltoall", BENCH_MPI_OR_NULL(by_alltoall)};
    bench_transfer_measure(&e.transfer, missive, in_ring ? (bench_side){0} : alltoall);
    msv_plan_free(e.plan);
}

static void run(void) {
    static const size_t sizes[] = {8, BENCH_KIB, 64 * BENCH_KIB, 4 * BENCH_MIB};
    for (size_t i = 0; i < MSV_LENGTH(sizes); i++) {
        exchange_row("exchange", with_all, sizes[i]);
        exchange_row("neighbours in a ring", with_neighbours, sizes[i]);
        exchange_row("plan of a ring", by_plan, sizes[i]);
    }
    for (size_t count = 16; count <= 65536; count *= 64) {
        bench_route_row("route all particles", 1, count);
        bench_route_row("route 1 particle in 16", 16, count);
    }
}

BENCH_GROUP(exchanges) = {{"exchanges", "with all ranks, with neighbours, and routing", .order = 84}, run};
