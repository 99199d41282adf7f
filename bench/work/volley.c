#include "work/volley.h"

typedef struct volley {
    bench_link link;
    bench_volley_setup setup;
    size_t share, longer; /* a part has `share` bytes, and the first `longer` have one more */
    int *sent_order;
    void *requests; /* of either library */
    void *indices;  /* the same, for the "some" calls */
} volley;

static const char *const ending_names[][2] = {
    [BENCH_WAIT_ALL] = {"wait_all", "MPI_Waitall"},    [BENCH_WAIT_ANY] = {"wait_any", "MPI_Waitany"},
    [BENCH_WAIT_SOME] = {"wait_some", "MPI_Waitsome"}, [BENCH_TEST] = {"test", "MPI_Test"},
    [BENCH_TEST_ALL] = {"test_all", "MPI_Testall"},    [BENCH_TEST_ANY] = {"test_any", "MPI_Testany"},
    [BENCH_TEST_SOME] = {"test_some", "MPI_Testsome"}, [BENCH_BLOCKING] = {"send", "MPI_Send + MPI_Recv"}};

const char *bench_ending_name(bench_ending ending) {
    return ending_names[ending][0];
}

/* Starts all parts, with their requests from `first` on, and gives the index after the last. */
MSV_INLINE size_t start(const volley *self, bench_via via, bool sending, size_t first) {
    const bench_link *link = &self->link;
    const size_t count = self->setup.count;
    msv_request **requests = (msv_request **)self->requests + first;
    BENCH_IF_MPI(MPI_Request *mpi_requests = (MPI_Request *)self->requests + first;)
    for (size_t i = 0; i < count; i++) {
        const size_t index = sending ? (size_t)self->sent_order[i] : i;
        const size_t bytes = self->share + (index < self->longer);
        char *part = (sending ? link->out.base : link->in.base) + index * self->share +
                     msv_min_size(index, self->longer);
        const int tag = self->setup.order == BENCH_ONE_TAG ? BENCH_DATA_TAG : BENCH_FREE_TAG + (int)index;
        if (self->setup.ending == BENCH_BLOCKING)
            bench_move_part(link, via, sending, part, bytes, tag);
        else if (via == BENCH_VIA_MISSIVE)
            requests[i] = sending ? msv_isend(link->comm, msv_span(part, bytes), link->peer, .tag = tag)
                                  : msv_irecv(link->comm, msv_span(part, bytes), link->peer, .tag = tag);
#if MSV_HAVE_MPI
        else if (sending)
            MPI_Isend(part, (int)bytes, MPI_BYTE, link->mpi_peer, tag, MPI_COMM_WORLD, &mpi_requests[i]);
        else
            MPI_Irecv(part, (int)bytes, MPI_BYTE, link->mpi_peer, tag, MPI_COMM_WORLD, &mpi_requests[i]);
#endif
    }
    return first + count;
}

/* One pass of the ending over the requests. Gives how many it finished. */
MSV_INLINE size_t finish_by_missive(const volley *self, size_t count) {
    msv_request **requests = self->requests;
    size_t finished = 0;
    switch (self->setup.ending) {
    case BENCH_WAIT_ALL:
        msv_wait_all(requests, count);
        return count;
    case BENCH_WAIT_ANY:
        return msv_wait_any(requests, count) != MSV_NO_INDEX;
    case BENCH_WAIT_SOME:
        return msv_wait_some(requests, count, self->indices);
    case BENCH_TEST:
        for (size_t i = 0; i < count; i++)
            finished += requests[i] && msv_test(&requests[i]);
        return finished;
    case BENCH_TEST_ALL:
        return msv_test_all(requests, count) ? count : 0;
    case BENCH_TEST_ANY:
        return msv_test_any(requests, count) != MSV_NO_INDEX;
    case BENCH_TEST_SOME:
        return msv_test_some(requests, count, self->indices);
    default:
        return count;
    }
}

#if MSV_HAVE_MPI
MSV_INLINE size_t finish_by_mpi(const volley *self, size_t count) {
    MPI_Request *requests = self->requests;
    int finished = 0;
    int flag = 0;
    switch (self->setup.ending) {
    case BENCH_WAIT_ALL:
        MPI_Waitall((int)count, requests, bench_no_statuses());
        return count;
    case BENCH_WAIT_ANY:
        MPI_Waitany((int)count, requests, self->indices, MPI_STATUS_IGNORE);
        return 1;
    case BENCH_WAIT_SOME:
        MPI_Waitsome((int)count, requests, &finished, self->indices, bench_no_statuses());
        return (size_t)finished;
    case BENCH_TEST:
        for (size_t i = 0; i < count; i++) {
            if (requests[i] != MPI_REQUEST_NULL) {
                MPI_Test(&requests[i], &flag, MPI_STATUS_IGNORE);
                finished += flag != 0;
            }
        }
        return (size_t)finished;
    case BENCH_TEST_ALL:
        MPI_Testall((int)count, requests, &flag, bench_no_statuses());
        return flag ? count : 0;
    case BENCH_TEST_ANY:
        MPI_Testany((int)count, requests, self->indices, &flag, MPI_STATUS_IGNORE);
        return flag != 0;
    case BENCH_TEST_SOME:
        MPI_Testsome((int)count, requests, &finished, self->indices, bench_no_statuses());
        return (size_t)finished;
    default:
        return count;
    }
}
#endif

MSV_INLINE void finish(const volley *self, bench_via via, size_t count) {
    for (size_t finished = 0; finished < count;) {
        if (via == BENCH_VIA_MISSIVE)
            finished += finish_by_missive(self, count);
        BENCH_IF_MPI(else finished += finish_by_mpi(self, count);)
    }
}

MSV_INLINE bench_pending post_wildcard(const bench_link *link, bench_via via) {
    bench_pending pending = {0};
    if (via == BENCH_VIA_MISSIVE)
        pending.missive =
            msv_irecv(link->comm, msv_bytes(link->in.base, 0), MSV_ANY, .tag = BENCH_SIGNAL_TAG);
    BENCH_IF_MPI(
        else MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, BENCH_SIGNAL_TAG, MPI_COMM_WORLD, &pending.mpi);)
    return pending;
}

/* A rank that is its own peer does both, and needs no signals. */
MSV_INLINE void leg(const volley *self, bench_via via, bool sends, bool receives) {
    const bench_link *link = &self->link;
    const bench_arrival arrival = self->setup.arrival;
    const bool signals = link->peer != bench_job.rank;
    const bool wildcard = signals && self->setup.wildcard;
    const bench_pending last = receives && wildcard ? post_wildcard(link, via) : (bench_pending){0};
    size_t started = 0;
    if (receives && arrival != BENCH_UNEXPECTED)
        started = start(self, via, false, started);
    if (signals && arrival == BENCH_POSTED)
        (receives ? bench_signal : bench_await_signal)(link, via);
    if (sends) {
        bench_link_produce(link);
        started = start(self, via, true, started);
    }
    if (signals && arrival == BENCH_UNEXPECTED)
        (sends ? bench_signal : bench_await_signal)(link, via);
    if (receives && arrival == BENCH_UNEXPECTED)
        started = start(self, via, false, started);
    finish(self, via, started);
    if (wildcard)
        receives ? bench_wait(last, via) : bench_signal(link, via);
    if (receives)
        bench_link_consume(link);
    if (signals && self->setup.acknowledged)
        (receives ? bench_signal : bench_await_signal)(link, via);
}

MSV_INLINE void fire(const volley *self, bench_via via) {
    const bench_link *link = &self->link;
    if (link->peer == MSV_NOBODY)
        return;
    const bool both = link->route == BENCH_AT_ONCE || link->peer == bench_job.rank;
    const bool sends = bench_link_sends_first(link);
    leg(self, via, both || sends, both || !sends);
    if (!both && bench_link_returns(link))
        leg(self, via, !sends, sends);
}
BENCH_SIDES(fire)

size_t bench_volley_memory(const bench_volley_setup *setup) {
    /* Either library keeps about this much for each message that is under way. */
    return 2 * setup->bytes + setup->count * BENCH_KIB;
}

bool bench_volley_has_tags(const bench_volley_setup *setup) {
    int highest = INT_MAX;
#if MSV_HAVE_MPI
    const int *bound = NULL;
    int known = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&bound, &known);
    highest = known ? *bound : highest;
#endif
    return setup->order == BENCH_ONE_TAG || setup->count + BENCH_FREE_TAG <= (size_t)highest;
}

bench_race bench_volley_race(const bench_volley_setup *setup) {
    const size_t count = setup->count;
    volley *self = bench_alloc(sizeof *self);
    *self = (volley){.link = bench_link_make(setup->route, bench_contiguous(setup->bytes), NULL),
                     .setup = *setup,
                     .share = count ? setup->bytes / count : 0,
                     .longer = count ? setup->bytes % count : 0,
                     .sent_order = bench_shuffled(count, (uint64_t)bench_job.rank),
                     .requests = bench_alloc(2 * count * sizeof(bench_pending)),
                     .indices = bench_alloc(2 * count * sizeof(size_t))};
    for (size_t i = 0; i < count && setup->order != BENCH_SHUFFLED; i++)
        self->sent_order[i] = (int)(setup->order == BENCH_REVERSED ? count - 1 - i : i);
    bench_race race = bench_link_race(&self->link);
    race.missive = fire_by_missive;
    race.rivals[0] = (bench_side){ending_names[setup->ending][1], BENCH_MPI_OR_NULL(fire_by_mpi)};
    return race;
}
