/* Ping-pongs between threads. Each has its own tag and its own part of the arrays. A round forks and joins
 * them, as a parallel loop would. */
#include "sweep/sweep.h"
#include "work/link.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

typedef struct crew crew;

typedef struct member {
    crew *crew;
    size_t index;
    pthread_t thread;
} member;

struct crew {
    bench_link link;
    size_t length;       /* of a part */
    size_t parts, count; /* each of the `count` threads of this rank takes its share of the parts in turn */
    member *members;     /* the first is the main thread */
    bench_via via;       /* of the current round */
    bool dismissed;
    atomic_size_t rounds, busy;
};

static void play(const member *self) {
    const crew *all = self->crew;
    const bench_link *link = &all->link;
    for (size_t part = self->index; part < all->parts; part += all->count) {
        for (int leg = 0; leg < 2; leg++) {
            const bool sending = link->client == (leg == 0);
            char *base = sending ? link->out.base : link->in.base;
            bench_move_part(link, all->via, sending, base + part * all->length, all->length,
                            BENCH_FREE_TAG + (int)part);
        }
    }
}

/* Waking from sleep would take longer than the messages do. */
static void *serve(void *opaque) {
    const member *self = opaque;
    crew *all = self->crew;
    for (size_t played = 0;; played++) {
        while (atomic_load(&all->rounds) == played)
            sched_yield();
        if (all->dismissed)
            return NULL;
        play(self);
        atomic_fetch_sub(&all->busy, 1);
    }
}

MSV_INLINE void fork_and_join(crew *all, bench_via via) {
    all->via = via;
    atomic_store(&all->busy, all->count - 1);
    atomic_fetch_add(&all->rounds, 1);
    play(&all->members[0]);
    while (atomic_load(&all->busy))
        sched_yield();
}
BENCH_SIDES(fork_and_join)

static void dismiss(void *state) {
    crew *all = state;
    all->dismissed = true;
    atomic_fetch_add(&all->rounds, 1);
    for (size_t i = 1; i < all->count; i++)
        pthread_join(all->members[i].thread, NULL);
}

static bool set_up(bench_point *point, bool one_client) {
    const size_t parts = point->parameter;
    if (2 * parts * point->length > bench_job.memory)
        return false;
    crew *all = bench_alloc(sizeof *all);
    all->link = bench_link_make(BENCH_TO_AND_FRO, bench_contiguous(parts * point->length), NULL);
    all->length = point->length;
    all->parts = parts;
    all->count = one_client && all->link.client ? 1 : parts;
    all->members = bench_alloc(all->count * sizeof *all->members);
    for (size_t i = 0; i < all->count; i++) {
        all->members[i] = (member){.crew = all, .index = i};
        const int fault = i ? pthread_create(&all->members[i].thread, NULL, serve, &all->members[i]) : 0;
        if (fault)
            msv_abort(BENCH_FAILED, "cannot start thread %zu of %zu: %s", i + 1, parts, strerror(fault));
    }
    point->race = bench_link_race(&all->link);
    point->race.missive = fork_and_join_by_missive;
    point->race.rivals[0].loop = BENCH_MPI_OR_NULL(fork_and_join_by_mpi);
    point->race.release = dismiss;
    point->race.legs *= one_client ? (int)parts : 1;
    return true;
}

static bool set_up_many(bench_point *point) {
    return set_up(point, false);
}

static bool set_up_one(bench_point *point) {
    return set_up(point, true);
}

BENCH_SWEEP(thread_NtoN) = {
    {"thread_NtoN", "ping-pongs of N pairs of threads at once; half the time", .order = 3},
    set_up_many,
    .parameter = "threads",
    .threads = true};
BENCH_SWEEP(thread_1toN) = {
    {"thread_1toN", "ping-pongs of one thread with N in turn; half a round trip", .order = 3},
    set_up_one,
    .parameter = "threads",
    .threads = true};
