/* Every collective, with each kind of buffer, at sizes that nothing was tuned for, and on parts of the job.
 */
#include "compare/rows.h"

static void sized_rows(bench_setup setup, const size_t *sizes, size_t count, const char *remark) {
    for (size_t i = 0; i < count; i++) {
        setup.bytes = sizes[i];
        bench_collective_row(setup, remark);
    }
}

static void run_operations(void) {
    static const size_t sizes[] = {8, 4 * BENCH_KIB, 256 * BENCH_KIB};
    for (bench_collective_id id = 0; id < BENCH_COLLECTIVE_COUNT; id++) {
        for (int started = 0; started < 2; started++) {
            if (bench_collectives[id].traits & BENCH_NO_DATA)
                bench_collective_row((bench_setup){id, .started = started}, "");
            else
                sized_rows((bench_setup){id, .started = started}, sizes, MSV_LENGTH(sizes), "");
        }
    }
}

static bool has_meaning(bench_kind kind, const bench_collective *collective) {
    const unsigned traits = collective->traits;
    switch (kind) {
    case BENCH_BYTES:
        return !(traits & (BENCH_SUMS | BENCH_COUNTED));
    case BENCH_VALUE:
    case BENCH_APPEND:
        return !(traits & BENCH_ONE_BUFFER);
    case BENCH_IN_PLACE:
        return !bench_is_rooted(collective);
    default:
        return true;
    }
}

static void run_buffers(void) {
    static const bench_kind kinds[] = {BENCH_BYTES,  BENCH_VALUE, BENCH_INTO,
                                       BENCH_APPEND, BENCH_VIEW,  BENCH_IN_PLACE};
    static const size_t sizes[] = {64, 64 * BENCH_KIB};
    for (size_t i = 0; i < MSV_LENGTH(kinds); i++) {
        /* A value is a variable's worth, and the other two differ from a span or a vector at the start only.
         */
        const bool brief = kinds[i] == BENCH_VALUE || kinds[i] == BENCH_BYTES || kinds[i] == BENCH_APPEND;
        for (bench_collective_id id = BENCH_bcast; id < BENCH_COLLECTIVE_COUNT; id++)
            if (has_meaning(kinds[i], &bench_collectives[id]))
                sized_rows((bench_setup){id, .kind = kinds[i]}, sizes, brief ? 1 : MSV_LENGTH(sizes), "");
    }
}

static void run_odd(void) {
    static const size_t lengths[] = {1, 13, 101, 1001, 4099, 33333, 300007, 3000017};
    static const bench_collective_id moves[] = {BENCH_bcast, BENCH_allgather, BENCH_alltoall, BENCH_gather};
    for (size_t i = 0; i < MSV_LENGTH(moves); i++)
        sized_rows((bench_setup){moves[i], .kind = BENCH_UNALIGNED}, lengths, MSV_LENGTH(lengths), "");
    static const size_t doubles[] = {8 * 3, 8 * 13, 8 * 131, 8 * 523, 8 * 4099, 8 * 37003, 8 * 370003};
    static const bench_collective_id sums[] = {BENCH_allreduce, BENCH_reduce, BENCH_scan};
    for (size_t i = 0; i < MSV_LENGTH(sums); i++)
        sized_rows((bench_setup){sums[i], .kind = BENCH_UNALIGNED}, doubles, MSV_LENGTH(doubles), "");
    for (size_t i = 0; i < MSV_LENGTH(lengths); i++) {
        bench_shape shape = bench_contiguous(lengths[i]);
        shape.origin = 1;
        shape.extent += shape.origin;
        if (bench_row(shape.bytes, 2 * shape.bytes, "ping-pong unaligned"))
            bench_measure_pingpong(shape, NULL, BENCH_TYPE_ONLY);
    }
    static const size_t blocks[][2] = {{1, 3},   {3, 7},     {12, 20},    {20, 52},
                                       {24, 72}, {100, 132}, {1001, 1500}};
    static const size_t payloads[] = {3003, 300300};
    for (size_t i = 0; i < MSV_LENGTH(blocks); i++) {
        for (size_t j = 0; j < MSV_LENGTH(payloads); j++) {
            const size_t block = blocks[i][0];
            const size_t stride = blocks[i][1];
            const size_t count = payloads[j] / block;
            if (bench_row(count * block, 4 * count * stride, "ping-pong %zu B in each %zu", block, stride))
                bench_measure_pingpong(bench_strided(count, block, stride), NULL, BENCH_TYPE_OR_HAND);
        }
    }
}

static void run_huge(void) {
    const size_t bytes = 160 * BENCH_MIB;
    static const bench_collective_id ids[] = {BENCH_allreduce, BENCH_allgather, BENCH_alltoall, BENCH_bcast};
    for (size_t i = 0; i < MSV_LENGTH(ids); i++)
        bench_collective_row((bench_setup){ids[i], .bytes = bytes}, "");
    if (bench_row(bytes, 2 * bytes, "ping-pong"))
        bench_measure_pingpong(bench_contiguous(bytes), NULL, BENCH_TYPE_ONLY);
    if (bench_row(bytes, 6 * bytes, "ping-pong blocks of 256 B"))
        bench_measure_pingpong(bench_strided(bytes / 256, 256, 512), NULL, BENCH_TYPE_OR_HAND);
}

/* Frees the communicator. */
static void part_rows(msv_comm *comm, const char *remark) {
    static const size_t sizes[] = {8, BENCH_KIB, 256 * BENCH_KIB};
    static const bench_collective_id ids[] = {BENCH_allreduce, BENCH_alltoall, BENCH_bcast};
    bench_collective_row((bench_setup){BENCH_barrier, .comm = comm}, remark);
    for (size_t i = 0; i < MSV_LENGTH(ids); i++)
        sized_rows((bench_setup){ids[i], .comm = comm}, sizes, MSV_LENGTH(sizes), remark);
    msv_comm_free(comm);
}

static void run_subcomm(void) {
    msv_comm *world = bench_job.world;
    part_rows(msv_dup(world), "on a duplicate");
    part_rows(msv_split(world, 0, .key = -bench_job.rank), "in reverse order");
    part_rows(msv_split_node(world), "on each node");
    part_rows(msv_split(world, bench_job.rank % 2), "on each half");
}

BENCH_GROUP(operations) = {{"operations", "every collective, blocking and not", .order = 70}, run_operations};
BENCH_GROUP(buffers) = {{"buffers", "collectives with each kind of buffer", .order = 71}, run_buffers};
BENCH_GROUP(odd) = {{"odd", "odd lengths, blocks and addresses", .order = 72}, run_odd};
BENCH_GROUP(huge) = {{"huge", "collectives and messages of 160 MiB", .order = 73}, run_huge};
BENCH_GROUP(subcomm) = {{"subcomm", "collectives on duplicated and split communicators", .order = 74},
                        run_subcomm};
