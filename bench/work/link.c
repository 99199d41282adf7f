#include "work/link.h"

/* Differs from BENCH_POISON, so that a sender's gap that reaches a receiver's shows. */
enum { SENDER_GAP = 0x3C };

bench_link bench_link_make(const bench_shape *out, const bench_shape *in) {
    const int rank = bench_job.rank;
    const int pairs = bench_job.size / 2;
    bench_link link = {.comm = bench_job.world,
                       .client = rank < pairs || !pairs,
                       .bounces = !in && pairs,
                       .out = bench_array_make(out)};
    link.peer = link.client ? rank + pairs : rank < 2 * pairs ? rank - pairs : MSV_NOBODY;
    BENCH_IF_MPI(link.mpi_peer = link.peer == MSV_NOBODY ? MPI_PROC_NULL : link.peer;)
    link.in = link.bounces ? link.out : bench_array_make(in ? in : out);
    return link;
}

static uint64_t seed_of(const bench_link *link, int sender) {
    return link->checks << 32 | (uint32_t)sender;
}

void bench_link_reset(void *link) {
    bench_link *self = link;
    self->checks++;
    self->client ^= self->bounces;
    if (!self->bounces || !self->client)
        bench_array_spoil(&self->in);
    if (!self->bounces || self->client)
        bench_array_fill(&self->out, seed_of(self, bench_job.rank), SENDER_GAP);
}

bool bench_link_check(void *link) {
    const bench_link *self = link;
    if (self->peer == MSV_NOBODY)
        return true;
    if (self->bounces && self->client)
        return bench_array_holds(&self->in, seed_of(self, bench_job.rank), SENDER_GAP);
    return bench_array_holds(&self->in, seed_of(self, self->peer), BENCH_POISON);
}
