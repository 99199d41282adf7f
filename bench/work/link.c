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

void bench_burst(const bench_link *link, bench_via via, bool sending, void *room, size_t count) {
    const bench_array *array = sending ? &link->out : &link->in;
    const size_t share = array->shape.bytes / count;
    const size_t longer = array->shape.bytes % count;
    msv_request **requests = room;
    BENCH_IF_MPI(MPI_Request *mpi_requests = room;)
    char *part = array->base;
    if (sending)
        bench_link_produce(link);
    for (size_t i = 0; i < count; i++) {
        const size_t bytes = share + (i < longer);
        if (via == BENCH_VIA_MISSIVE)
            requests[i] = sending ? msv_isend(link->comm, msv_span(part, bytes), link->peer)
                                  : msv_irecv(link->comm, msv_span(part, bytes), link->peer);
#if MSV_HAVE_MPI
        else if (sending)
            MPI_Isend(part, (int)bytes, MPI_BYTE, link->mpi_peer, 0, MPI_COMM_WORLD, &mpi_requests[i]);
        else
            MPI_Irecv(part, (int)bytes, MPI_BYTE, link->mpi_peer, 0, MPI_COMM_WORLD, &mpi_requests[i]);
#endif
        part += bytes;
    }
    if (via == BENCH_VIA_MISSIVE)
        msv_wait_all(requests, count);
    BENCH_IF_MPI(else MPI_Waitall((int)count, mpi_requests, bench_no_statuses());)
    if (!sending)
        bench_link_consume(link);
}

enum { SIGNAL_TAG = 1 };

void bench_signal(const bench_link *link, bench_via via) {
    if (via == BENCH_VIA_MISSIVE)
        msv_send(link->comm, msv_bytes(link->out.base, 0), link->peer, .tag = SIGNAL_TAG);
    BENCH_IF_MPI(else MPI_Send(NULL, 0, MPI_BYTE, link->mpi_peer, SIGNAL_TAG, MPI_COMM_WORLD);)
}

void bench_await_signal(const bench_link *link, bench_via via) {
    if (via == BENCH_VIA_MISSIVE)
        msv_recv(link->comm, msv_bytes(link->in.base, 0), link->peer, .tag = SIGNAL_TAG);
    BENCH_IF_MPI(
        else MPI_Recv(NULL, 0, MPI_BYTE, link->mpi_peer, SIGNAL_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);)
}
