#include "work/overlap.h"

typedef struct overlap {
    bench_link link;
    bench_overlap_setup setup;
    const bench_load *load;
} overlap;

MSV_INLINE void move(const overlap *self, bench_via via, bool sending) {
    const bench_link *link = &self->link;
    const bench_manner manner = link->client ? self->setup.client : self->setup.server;
    if (manner != BENCH_LOAD_DURING) {
        sending ? bench_send(link, via) : bench_recv(link, via);
        if (manner == BENCH_LOAD_AFTER)
            bench_load_run(self->load);
        return;
    }
    if (sending)
        bench_link_produce(link);
    const bench_pending pending =
        sending ? bench_isend(link, &link->out, via) : bench_irecv(link, &link->in, via);
    bench_load_run(self->load);
    bench_wait(pending, via);
    if (!sending)
        bench_link_consume(link);
}

MSV_INLINE void leg(const overlap *self, bench_via via, bool sending) {
    if (self->setup.notice == BENCH_ANNOUNCED)
        (sending ? bench_signal : bench_await_signal)(&self->link, via);
    move(self, via, sending);
    if (self->setup.notice == BENCH_ACKNOWLEDGED)
        (sending ? bench_await_signal : bench_signal)(&self->link, via);
}

MSV_INLINE void travel(const overlap *self, bench_via via) {
    const bool sending = bench_link_sends_first(&self->link);
    leg(self, via, sending);
    if (bench_link_returns(&self->link))
        leg(self, via, !sending);
}
BENCH_SIDES(travel)

bench_race bench_overlap_race(const bench_overlap_setup *setup, bench_shape shape, const bench_load *load) {
    overlap *self = bench_alloc(sizeof *self);
    *self = (overlap){bench_link_make(setup->route, shape, NULL), *setup, load};
    bench_race race = bench_link_race(&self->link);
    race.missive = travel_by_missive;
    race.rivals[0] = (bench_side){"the same loop", BENCH_MPI_OR_NULL(travel_by_mpi)};
    return race;
}
