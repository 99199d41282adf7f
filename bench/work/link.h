/* Messages between the two ranks of a pair, through Missive or through MPI. Rank 2i is the client of rank
 * 2i + 1, its server. An odd rank out has nobody, and a rank alone has itself. */
#ifndef BENCH_WORK_LINK_H
#define BENCH_WORK_LINK_H

#include "work/shape.h"
#include "work/via.h"

/* Where the payload goes in a round. */
typedef enum bench_route {
    BENCH_BOUNCING,   /* to the server and back, and each rank has one array, as in the MadMPI benchmark */
    BENCH_TO_AND_FRO, /* the same, with one array to send and one to receive */
    BENCH_AT_ONCE,    /* both ways */
    BENCH_TO_SERVER,
    BENCH_TO_CLIENT
} bench_route;

/* Tags below BENCH_FREE_TAG are the link's own. */
enum { BENCH_DATA_TAG, BENCH_SIGNAL_TAG, BENCH_FREE_TAG };

/* The first member of the state of any work on pairs. */
typedef struct bench_link {
    msv_comm *comm;
    int peer;
    BENCH_IF_MPI(int mpi_peer;)
    bench_route route;
    bool client;
    bench_array out, in;
} bench_link;

/* An operation that was started. */
typedef union bench_pending {
    msv_request *missive;
    BENCH_IF_MPI(MPI_Request mpi;)
} bench_pending;

/* Takes the shapes over. With `in` NULL, both arrays have one shape. */
bench_link bench_link_make(bench_route route, bench_shape out, const bench_shape *in);
/* A race on the link, without its loops. */
bench_race bench_link_race(bench_link *link);
/* Its reset. On a link that bounces, client and server change places, so two checks cover both
 * directions. */
void bench_link_reset(void *link);
/* Its check: whether this rank holds what its peer sent. */
bool bench_link_check(void *link);

/* Blocking sends and receives. The time is half the round trip. MPI's rival for a layout is its datatype,
 * and with `by_hand` also a loop. */
bench_race bench_pingpong_race(bench_link link, bool by_hand);

/* Whether a round goes there and back. */
static inline bool bench_link_returns(const bench_link *link) {
    return link->route == BENCH_BOUNCING || link->route == BENCH_TO_AND_FRO;
}

/* Whether a round begins with a send on this rank. */
static inline bool bench_link_sends_first(const bench_link *link) {
    return link->route == BENCH_AT_ONCE || link->client != (link->route == BENCH_TO_CLIENT);
}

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
        MPI_Send(out->base, out->count, out->type, link->mpi_peer, BENCH_DATA_TAG, MPI_COMM_WORLD);
    if (via == BENCH_VIA_HAND) {
        bench_array_pack(out);
        MPI_Send(out->packed, (int)out->shape.bytes, MPI_BYTE, link->mpi_peer, BENCH_DATA_TAG,
                 MPI_COMM_WORLD);
    }
#endif
}

MSV_INLINE void bench_recv(const bench_link *link, bench_via via) {
    const bench_array *in = &link->in;
    if (via == BENCH_VIA_MISSIVE)
        msv_recv(link->comm, in->buffer, link->peer);
#if MSV_HAVE_MPI
    if (via == BENCH_VIA_MPI)
        MPI_Recv(in->base, in->count, in->type, link->mpi_peer, BENCH_DATA_TAG, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    if (via == BENCH_VIA_HAND) {
        MPI_Recv(in->packed, (int)in->shape.bytes, MPI_BYTE, link->mpi_peer, BENCH_DATA_TAG, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        bench_array_unpack(in);
    }
#endif
    bench_link_consume(link);
}

/* A blocking send or receive of a part of the payload. */
MSV_INLINE void bench_move_part(const bench_link *link, bench_via via, bool sending, char *part, size_t bytes,
                                int tag) {
    if (via == BENCH_VIA_MISSIVE && sending)
        msv_send(link->comm, msv_span(part, bytes), link->peer, .tag = tag);
    else if (via == BENCH_VIA_MISSIVE)
        msv_recv(link->comm, msv_span(part, bytes), link->peer, .tag = tag);
#if MSV_HAVE_MPI
    else if (sending)
        MPI_Send(part, (int)bytes, MPI_BYTE, link->mpi_peer, tag, MPI_COMM_WORLD);
    else
        MPI_Recv(part, (int)bytes, MPI_BYTE, link->mpi_peer, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#endif
}

/* The non-blocking forms go through Missive or MPI's datatypes. */
MSV_INLINE bench_pending bench_isend(const bench_link *link, const bench_array *out, bench_via via) {
    bench_pending pending = {0};
    if (via == BENCH_VIA_MISSIVE)
        pending.missive = msv_isend(link->comm, out->buffer, link->peer);
    BENCH_IF_MPI(else MPI_Isend(out->base, out->count, out->type, link->mpi_peer, BENCH_DATA_TAG,
                                MPI_COMM_WORLD, &pending.mpi);)
    return pending;
}

MSV_INLINE bench_pending bench_irecv(const bench_link *link, const bench_array *in, bench_via via) {
    bench_pending pending = {0};
    if (via == BENCH_VIA_MISSIVE)
        pending.missive = msv_irecv(link->comm, in->buffer, link->peer);
    BENCH_IF_MPI(else MPI_Irecv(in->base, in->count, in->type, link->mpi_peer, BENCH_DATA_TAG, MPI_COMM_WORLD,
                                &pending.mpi);)
    return pending;
}

MSV_INLINE void bench_wait(bench_pending pending, bench_via via) {
    if (via == BENCH_VIA_MISSIVE)
        msv_wait(&pending.missive);
    BENCH_IF_MPI(else MPI_Wait(&pending.mpi, MPI_STATUS_IGNORE);)
}

/* An empty message, and its receive. */
void bench_signal(const bench_link *link, bench_via via);
void bench_await_signal(const bench_link *link, bench_via via);

/* Whether MPI can run a ping-pong here: its blocking send to oneself need not return. */
static inline bool bench_has_pairs(void) {
    return bench_job.size > 1;
}

#endif
