/* Messages between the two ranks of a pair, through Missive or through MPI. Rank i pairs with rank
 * i + size / 2. An odd rank out has nobody, and a rank alone has itself. */
#ifndef BENCH_WORK_LINK_H
#define BENCH_WORK_LINK_H

#include "harness/payload.h"
#include "work/shape.h"

typedef enum bench_via {
    BENCH_VIA_MISSIVE,
    BENCH_VIA_MPI,
    BENCH_VIA_HAND /* MPI, with the payload packed by a loop */
} bench_via;

typedef struct bench_link {
    msv_comm *comm;
    int peer;
    BENCH_IF_MPI(int mpi_peer;)
    bool client;  /* sends first */
    bool bounces; /* `out` and `in` are one array, so that each rank returns what it got */
    bench_array out, in;
    uint64_t checks; /* made so far; each uses other data */
} bench_link;

/* An operation that was started. */
typedef union bench_pending {
    msv_request *missive;
    BENCH_IF_MPI(MPI_Request mpi;)
} bench_pending;

/* With `in` NULL, the link bounces. */
bench_link bench_link_make(const bench_shape *out, const bench_shape *in);
/* Before a round that is to be checked. On a link that bounces, client and server change places, so two
 * checks cover both directions. */
void bench_link_reset(void *link);
/* Whether this rank holds what its peer sent. */
bool bench_link_check(void *link);

MSV_INLINE void bench_link_produce(const bench_link *link) {
    if (MSV_UNLIKELY(bench_touching))
        bench_array_touch(&link->out, true);
}

MSV_INLINE void bench_link_consume(const bench_link *link) {
    if (MSV_UNLIKELY(bench_touching))
        bench_array_touch(&link->in, false);
}

MSV_INLINE void bench_send(const bench_link *link, bench_via via) {
    const bench_array *out = &link->out;
    bench_link_produce(link);
    if (via == BENCH_VIA_MISSIVE)
        msv_send(link->comm, out->buffer, link->peer);
#if MSV_HAVE_MPI
    if (via == BENCH_VIA_MPI)
        MPI_Send(out->base, out->count, out->type, link->mpi_peer, 0, MPI_COMM_WORLD);
    if (via == BENCH_VIA_HAND) {
        bench_array_pack(out);
        MPI_Send(out->packed, (int)out->shape.bytes, MPI_BYTE, link->mpi_peer, 0, MPI_COMM_WORLD);
    }
#endif
}

MSV_INLINE void bench_recv(const bench_link *link, bench_via via) {
    const bench_array *in = &link->in;
    if (via == BENCH_VIA_MISSIVE)
        msv_recv(link->comm, in->buffer, link->peer);
#if MSV_HAVE_MPI
    if (via == BENCH_VIA_MPI)
        MPI_Recv(in->base, in->count, in->type, link->mpi_peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (via == BENCH_VIA_HAND) {
        MPI_Recv(in->packed, (int)in->shape.bytes, MPI_BYTE, link->mpi_peer, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        bench_array_unpack(in);
    }
#endif
    bench_link_consume(link);
}

/* The non-blocking forms go through Missive or MPI's datatypes. */
MSV_INLINE bench_pending bench_isend(const bench_link *link, const bench_array *out, bench_via via) {
    bench_pending pending = {0};
    if (via == BENCH_VIA_MISSIVE)
        pending.missive = msv_isend(link->comm, out->buffer, link->peer);
    BENCH_IF_MPI(
        else MPI_Isend(out->base, out->count, out->type, link->mpi_peer, 0, MPI_COMM_WORLD, &pending.mpi);)
    return pending;
}

MSV_INLINE bench_pending bench_irecv(const bench_link *link, const bench_array *in, bench_via via) {
    bench_pending pending = {0};
    if (via == BENCH_VIA_MISSIVE)
        pending.missive = msv_irecv(link->comm, in->buffer, link->peer);
    BENCH_IF_MPI(
        else MPI_Irecv(in->base, in->count, in->type, link->mpi_peer, 0, MPI_COMM_WORLD, &pending.mpi);)
    return pending;
}

MSV_INLINE void bench_wait(bench_pending pending, bench_via via) {
    if (via == BENCH_VIA_MISSIVE)
        msv_wait(&pending.missive);
    BENCH_IF_MPI(else MPI_Wait(&pending.mpi, MPI_STATUS_IGNORE);)
}

/* Sends and receives at once. The link must not bounce. */
MSV_INLINE void bench_exchange(const bench_link *link, bench_via via) {
    bench_link_produce(link);
    const bench_pending received = bench_irecv(link, &link->in, via);
    const bench_pending sent = bench_isend(link, &link->out, via);
    bench_wait(sent, via);
    bench_wait(received, via);
    bench_link_consume(link);
}

/* Sends or receives a contiguous payload as `count` requests, and waits for them all. `room` has the size
 * of as many bench_pending. */
void bench_burst(const bench_link *link, bench_via via, bool sending, void *room, size_t count);

/* An empty message, and its receive. */
void bench_signal(const bench_link *link, bench_via via);
void bench_await_signal(const bench_link *link, bench_via via);

/* Whether MPI can run a ping-pong here: its blocking send to oneself need not return. */
static inline bool bench_has_pairs(void) {
    return bench_job.size > 1;
}

#endif
