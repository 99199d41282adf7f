#include "work/link.h"

/* Differs from BENCH_POISON, so that a sender's gap that reaches a receiver's shows. */
enum { SENDER_GAP = 0x3C };

bench_link bench_link_make(bench_route route, bench_shape out, const bench_shape *in) {
    const int partner = bench_job.rank ^ 1;
    bench_link link = {.comm = bench_job.world,
                       .route = route,
                       .client = bench_job.rank % 2 == 0,
                       .out = bench_array_make(&out)};
    link.peer = !bench_has_pairs() ? bench_job.rank : partner < bench_job.size ? partner : MSV_NOBODY;
    BENCH_IF_MPI(link.mpi_peer = link.peer == MSV_NOBODY ? MPI_PROC_NULL : link.peer;)
    link.in = route == BENCH_BOUNCING ? link.out : bench_array_make(in ? in : &out);
    return link;
}

static void release(void *link) {
    bench_link *self = link;
    if (self->in.shape.layout != self->out.shape.layout)
        bench_shape_free(&self->in.shape);
    bench_shape_free(&self->out.shape);
}

bench_race bench_link_race(bench_link *link) {
    return (bench_race){.state = link,
                        .reset = bench_link_reset,
                        .check = bench_link_check,
                        .checks = link->route == BENCH_BOUNCING ? 2 : 1,
                        .legs = bench_link_returns(link) && bench_has_pairs() ? 2 : 1,
                        .release = release};
}

void bench_link_reset(void *link) {
    bench_link *self = link;
    const bool bounces = self->route == BENCH_BOUNCING;
    self->client ^= bounces;
    if (!bounces || !self->client)
        bench_array_spoil(&self->in);
    if (!bounces || self->client)
        bench_array_fill(&self->out, bench_seed(bench_job.rank, 0), SENDER_GAP);
}

bool bench_link_check(void *link) {
    const bench_link *self = link;
    const bool only_sends = self->route == (self->client ? BENCH_TO_SERVER : BENCH_TO_CLIENT);
    if (self->peer == MSV_NOBODY || (only_sends && bench_has_pairs()))
        return true;
    if (self->route == BENCH_BOUNCING && self->client)
        return bench_array_holds(&self->in, bench_seed(bench_job.rank, 0), SENDER_GAP);
    return bench_array_holds(&self->in, bench_seed(self->peer, 0), BENCH_POISON);
}

MSV_INLINE void bounce(const bench_link *link, bench_via via) {
    if (link->client)
        bench_send(link, via);
    bench_recv(link, via);
    if (!link->client)
        bench_send(link, via);
}
BENCH_SIDES(bounce)
BENCH_LOOP(bounce_by_hand, void *link, bounce(link, BENCH_VIA_HAND))

bench_race bench_pingpong_race(bench_link link, bool by_hand) {
    bench_link *kept = bench_alloc(sizeof *kept);
    *kept = link;
    bench_race race = bench_link_race(kept);
    race.missive = bounce_by_missive;
    if (bench_has_pairs()) {
        race.rivals[0] = (bench_side){link.out.shape.layout ? "datatype" : "MPI_Send + MPI_Recv",
                                      BENCH_MPI_OR_NULL(bounce_by_mpi)};
        race.rivals[1] = (bench_side){"hand packing", by_hand ? bounce_by_hand : NULL};
    }
    return race;
}

void bench_signal(const bench_link *link, bench_via via) {
    bench_move_part(link, via, true, link->out.base, 0, BENCH_SIGNAL_TAG);
}

void bench_await_signal(const bench_link *link, bench_via via) {
    bench_move_part(link, via, false, link->in.base, 0, BENCH_SIGNAL_TAG);
}
