/* Every way to send, receive, probe and wait. */
#include "compare/compare.h"
#include "work/volley.h"

#include <string.h>

typedef struct state {
    bench_link link;
    msv_vec(unsigned char) vector;
    bool in_vector; /* the latest round received into `vector` */
} state;

/* Defines NAME_by_missive and NAME_by_mpi. Each statement sees `s`, `l` and `via`. */
#define SIDE(function, which, ...)                      \
    static void function(void *opaque, size_t rounds) { \
        state *s = opaque;                              \
        const bench_link *l = &s->link;                 \
        const bench_via via = which;                    \
        (void)via;                                      \
        s->in_vector = false;                           \
        while (l->peer != MSV_NOBODY && rounds--) {     \
            __VA_ARGS__;                                \
        }                                               \
    }
#define SIDES(name, missive, mpi)                       \
    SIDE(name##_by_missive, BENCH_VIA_MISSIVE, missive) \
    BENCH_IF_MPI(SIDE(name##_by_mpi, BENCH_VIA_MPI, mpi))

#define SENDING(...) (bench_link_produce(l), (void)(__VA_ARGS__))
#define RECEIVING(...) ((void)(__VA_ARGS__), bench_link_consume(l))
#define EXCHANGING(...) RECEIVING(SENDING(__VA_ARGS__))
#define REPLACING(...) RECEIVING(bench_produce(l->in.base, l->in.shape.bytes), __VA_ARGS__)
#define BOUNCE(send, recv) (l->client ? ((send), (recv)) : ((recv), (send)))
#define AFTER_SEND(recv) BOUNCE(bench_send(l, via), RECEIVING(recv))

#define OUT l->out.base, l->out.count, MPI_BYTE, l->mpi_peer, 0
#define IN_FROM(source, tag) l->in.base, l->in.count, MPI_BYTE, source, tag, MPI_COMM_WORLD
#define IN IN_FROM(l->mpi_peer, 0)

static void probe_and_receive(const bench_link *l, bool polling) {
    msv_status found = {0};
    if (polling)
        while (!msv_try_probe(l->comm, l->peer, &found))
            continue;
    else
        found = msv_probe(l->comm, l->peer);
    msv_recv(l->comm, msv_span((unsigned char *)l->in.base, found.count), found.source);
}

static void receive_vector(state *s) {
    msv_recv(s->link.comm, msv_into(&s->vector), s->link.peer);
    bench_consume(s->vector.data, s->vector.len);
    s->in_vector = true;
}

static void finish(msv_request *request) {
    msv_wait(&request);
}

static void post_and_cancel(const bench_link *l) {
    msv_request *request = msv_irecv(l->comm, l->in.buffer, l->peer);
    if (!msv_cancel(&request).cancelled)
        msv_abort(BENCH_FAILED, "a receive that nothing matched was not cancelled");
}

#if MSV_HAVE_MPI
static void mpi_probe_and_receive(const bench_link *l, bool polling) {
    MPI_Status found;
    int count = 0;
    for (int here = 0; polling && !here;)
        MPI_Iprobe(l->mpi_peer, 0, MPI_COMM_WORLD, &here, &found);
    if (!polling)
        MPI_Probe(l->mpi_peer, 0, MPI_COMM_WORLD, &found);
    MPI_Get_count(&found, MPI_BYTE, &count);
    MPI_Recv(l->in.base, count, MPI_BYTE, found.MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void mpi_issend(const bench_link *l) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Issend(OUT, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void mpi_exchange(const bench_link *l) {
    MPI_Request both[2];
    MPI_Irecv(IN, &both[0]);
    MPI_Isend(OUT, MPI_COMM_WORLD, &both[1]);
    MPI_Waitall(2, both, bench_no_statuses());
}

static void mpi_post_and_cancel(const bench_link *l) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(IN, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}
#endif

#define BOTH(name, statement) SIDES(name, statement, statement)

/* clang-format off */
SIDES(ssend, BOUNCE(SENDING(msv_ssend(l->comm, l->out.buffer, l->peer)), bench_recv(l, via)),
             BOUNCE(SENDING(MPI_Ssend(OUT, MPI_COMM_WORLD)), bench_recv(l, via)))
SIDES(issend, BOUNCE(SENDING(finish(msv_issend(l->comm, l->out.buffer, l->peer))), bench_recv(l, via)),
              BOUNCE(SENDING(mpi_issend(l)), bench_recv(l, via)))
BOTH(isend, BOUNCE(SENDING(bench_wait(bench_isend(l, &l->out, via), via)),
                   RECEIVING(bench_wait(bench_irecv(l, &l->in, via), via))))
SIDES(any, AFTER_SEND(msv_recv(l->comm, l->in.buffer, MSV_ANY, .tag = MSV_ANY)),
           AFTER_SEND(MPI_Recv(IN_FROM(MPI_ANY_SOURCE, MPI_ANY_TAG), MPI_STATUS_IGNORE)))
SIDES(probe, AFTER_SEND(probe_and_receive(l, false)), AFTER_SEND(mpi_probe_and_receive(l, false)))
SIDES(try_probe, AFTER_SEND(probe_and_receive(l, true)), AFTER_SEND(mpi_probe_and_receive(l, true)))
SIDES(into, BOUNCE(bench_send(l, via), receive_vector(s)), AFTER_SEND(mpi_probe_and_receive(l, false)))
SIDES(sendrecv, EXCHANGING(msv_sendrecv(l->comm, l->out.buffer, l->peer, l->in.buffer, l->peer)),
                EXCHANGING(MPI_Sendrecv(OUT, IN, MPI_STATUS_IGNORE)))
SIDES(isendrecv, EXCHANGING(finish(msv_isendrecv(l->comm, l->out.buffer, l->peer, l->in.buffer, l->peer))),
                 EXCHANGING(mpi_exchange(l)))
SIDES(replace, REPLACING(msv_sendrecv(l->comm, l->in.buffer, l->peer, l->in.buffer, l->peer)),
               REPLACING(MPI_Sendrecv_replace(l->in.base, l->in.count, MPI_BYTE, l->mpi_peer, 0, l->mpi_peer, 0,
                                              MPI_COMM_WORLD, MPI_STATUS_IGNORE)))
SIDES(cancel, post_and_cancel(l), mpi_post_and_cancel(l))

typedef enum pattern { PING_PONG, INTO_VECTOR, EXCHANGE, IN_PLACE, TO_SELF, NO_MESSAGE } pattern;

typedef struct way {
    const char *name;
    pattern pattern;
    size_t sizes; /* how many of the group's */
    bench_loop *missive;
    bench_side rival;
} way;

#define WAY(name, pattern, sizes, loop, rival) \
    {name, pattern, sizes, loop##_by_missive, {rival, BENCH_MPI_OR_NULL(loop##_by_mpi)}}
/* clang-format on */

static void reset(void *opaque) {
    state *s = opaque;
    bench_link_reset(&s->link);
    s->vector.len = 0;
}

static void reset_in_place(void *opaque) {
    state *s = opaque;
    bench_link_reset(&s->link);
    memcpy(s->link.in.base, s->link.out.base, s->link.in.shape.bytes);
}

static bool check(void *opaque) {
    state *s = opaque;
    if (s->in_vector && s->vector.len != s->link.in.shape.bytes)
        return false;
    if (s->in_vector)
        memcpy(s->link.in.base, s->vector.data, s->vector.len);
    return bench_link_check(&s->link);
}

static void measure(const way *how, size_t bytes) {
    state s = {.link = bench_link_make(BENCH_TO_AND_FRO, bench_contiguous(bytes), NULL)};
    if (how->pattern == TO_SELF) {
        s.link.peer = bench_job.rank;
        BENCH_IF_MPI(s.link.mpi_peer = bench_job.rank;)
    }
    bench_measure(&(bench_race){&s,
                                how->missive,
                                {how->rival},
                                .reset = how->pattern == IN_PLACE ? reset_in_place : reset,
                                .check = how->pattern == NO_MESSAGE ? NULL : check,
                                .legs = how->pattern <= INTO_VECTOR ? 2 : 1});
    msv_vec_free(&s.vector);
}

static const size_t sizes[] = {8, 4 * BENCH_KIB, 256 * BENCH_KIB};

static void measure_volley(bench_volley_setup setup) {
    const bench_race race = bench_volley_race(&setup);
    bench_measure(&race);
}

static void volley_rows(void) {
    for (size_t i = 0; i < MSV_LENGTH(sizes) && bench_has_pairs(); i++)
        if (bench_row(sizes[i], 4 * sizes[i], "ping-pong 64 requests"))
            measure_volley((bench_volley_setup){BENCH_TO_AND_FRO, .count = 64, .bytes = sizes[i]});
    for (bench_ending ending = BENCH_WAIT_ALL; ending < BENCH_BLOCKING; ending++) {
        const size_t count = ending == BENCH_WAIT_ALL || ending == BENCH_TEST ? MSV_LENGTH(sizes) : 1;
        for (size_t i = 0; i < count; i++)
            if (bench_row(sizes[i], 4 * sizes[i], "exchange %s", bench_ending_name(ending)))
                measure_volley((bench_volley_setup){BENCH_AT_ONCE, 1, sizes[i], .ending = ending});
    }
}

static void run(void) {
    static const way ways[] = {WAY("ping-pong ssend", PING_PONG, 3, ssend, "MPI_Ssend"),
                               WAY("ping-pong issend", PING_PONG, 3, issend, "MPI_Issend"),
                               WAY("ping-pong isend irecv", PING_PONG, 3, isend, "MPI_Isend + MPI_Irecv"),
                               WAY("ping-pong any source", PING_PONG, 3, any, "MPI_Recv"),
                               WAY("ping-pong probe", PING_PONG, 3, probe, "MPI_Probe"),
                               WAY("ping-pong try_probe", PING_PONG, 3, try_probe, "MPI_Iprobe"),
                               WAY("ping-pong into", INTO_VECTOR, 3, into, "MPI_Probe + MPI_Recv"),
                               WAY("sendrecv", EXCHANGE, 3, sendrecv, "MPI_Sendrecv"),
                               WAY("sendrecv in-place", IN_PLACE, 3, replace, "MPI_Sendrecv_replace"),
                               WAY("sendrecv with oneself", TO_SELF, 3, sendrecv, "MPI_Sendrecv"),
                               WAY("isendrecv", EXCHANGE, 3, isendrecv, "MPI_Waitall"),
                               WAY("irecv and cancel", NO_MESSAGE, 1, cancel, "MPI_Cancel")};
    for (const way *how = ways; how < ways + MSV_LENGTH(ways); how++)
        for (size_t i = 0; i < how->sizes && (how->pattern > INTO_VECTOR || bench_has_pairs()); i++)
            if (bench_row(sizes[i], 4 * sizes[i], "%s", how->name))
                measure(how, sizes[i]);
    volley_rows();
}

BENCH_GROUP(messages) = {{"messages", "every way to send, receive, probe and wait", .order = 75}, run};
