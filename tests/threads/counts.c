#include "threads/counts.h"

#include "ops/call/comm.h"
#include "ops/check/watch.h"
#include "support/workload.h"
#include "support/wrap.h"

#include <stdio.h>
#include <stdlib.h>

#define UNWATCHED __attribute__((no_sanitize("thread")))

enum { WORDS = 1 << 14, MAX_LINES = 2048, TALKERS = 24 };

typedef struct counts {
    size_t bytes;      /* copied or combined */
    size_t loads;      /* of atomics */
    size_t line_count; /* that those were from */
    uintptr_t lines[MAX_LINES];
} counts;

static _Thread_local counts *counting;

UNWATCHED void count_poll(const volatile void *address) {
    if (!counting)
        return;
    counting->loads++;
    const uintptr_t line = (uintptr_t)address / MSV_LINE;
    for (size_t i = 0; i < counting->line_count; i++)
        if (counting->lines[i] == line)
            return;
    if (counting->line_count < MAX_LINES)
        counting->lines[counting->line_count++] = line;
}

UNWATCHED static size_t counted(size_t bytes) {
    if (counting)
        counting->bytes += bytes;
    return bytes;
}

WRAP(memcpy);
WRAP(memmove);
WRAP(msv_kernel_for);
WRAP(msv_watch_idle);

static _Thread_local bool is_counted_job;

/* It looks at all ranks once a wait has lasted 20 ms, which any does where hundreds share a core. */
void wrapped_msv_watch_idle(msv_watch *watch, const msv_waiting *waiting, double now) {
    if (!is_counted_job)
        real_msv_watch_idle(watch, waiting, now);
}

UNWATCHED void *wrapped_memcpy(void *to, const void *from, size_t bytes) {
    return real_memcpy(to, from, counted(bytes));
}

UNWATCHED void *wrapped_memmove(void *to, const void *from, size_t bytes) {
    return real_memmove(to, from, counted(bytes));
}

/* Whatever the kernel does inside counts once. */
static void counted_sum(void *out, const void *left, const void *right, size_t count) {
    counts *own = counting;
    (void)counted(count * sizeof(uint64_t));
    counting = NULL;
    real_msv_kernel_for(MSV_SUM, msv_type_of(uint64_t))(out, left, right, count);
    counting = own;
}

msv_kernel *wrapped_msv_kernel_for(msv_op op, msv_type type) {
    return counting ? counted_sum : real_msv_kernel_for(op, type);
}

static counts *start_counting(msv_comm *world) {
    counts *own = calloc(1, sizeof *own);
    require(own);
    msv_barrier(world);
    return counting = own;
}

static void hold(msv_comm *world, const char *what, double own, double min, double max) {
    const double most = msv_max(world, own);
    if (msv_rank(world) == 0)
        printf("%d ranks: %s: %.3g, where %.3g are allowed\n", msv_size(world), what, most, max);
    require(most >= min && most <= max);
}

/* Many peers have written, and the first poll takes in what is left of that. */
static void idle_poll(msv_comm *world) {
    const int me = msv_rank(world);
    const int ranks = msv_size(world);
    for (int peer = 0; peer < TALKERS; peer++)
        msv_send(world, MSV_NONE, (me + peer) % ranks);
    for (int peer = 0; peer < TALKERS; peer++)
        msv_recv(world, MSV_NONE, MSV_ANY);
    counts *own = start_counting(world);
    enum { POLLS = 64 };
    msv_context_lock(world->context);
    for (int poll = 0; poll <= POLLS; poll++) {
        own->loads = poll == 1 ? 0 : own->loads;
        world->context->hooks->progress(world->context);
    }
    msv_context_unlock(world->context);
    counting = NULL;
    hold(world, "flags in an idle poll", (double)own->loads / POLLS, 1,
         MSV_WATCHED_RINGS + MSV_PEER_WORDS + 1);
    free(own);
}

/* Of other ranks' slots. The doorbells that a long wait looks at come on top. */
static double lines_of_peers(const msv_comm *world, const counts *own) {
    double lines = 0;
    for (size_t i = 0; i < own->line_count; i++)
        for (int local = 0; local < world->group.size; local++)
            lines += local != world->group.me &&
                     own->lines[i] * MSV_LINE - (uintptr_t)world->group.locals[local].slot < sizeof(msv_slot);
    return lines;
}

static double lines_allowed(const msv_comm *world) {
    double lines = 0;
    for (int reach = 1; reach < msv_size(world); reach *= world->group.fan_in)
        lines += world->group.fan_in;
    return lines;
}

static void small(msv_comm *world, const char *what, bool has_data) {
    counts *own = start_counting(world);
    if (has_data)
        require(msv_sum(world, (uint64_t)1) == (uint64_t)msv_size(world));
    else
        msv_barrier(world);
    counting = NULL;
    hold(world, what, lines_of_peers(world, own), 1, lines_allowed(world));
    free(own);
}

typedef enum large_call { ALLREDUCE, BCAST, SCAN } large_call;

static void large(msv_comm *world, const char *name, large_call call) {
    const uint64_t me = (uint64_t)msv_rank(world);
    uint64_t *mine = calloc(2 * WORDS, sizeof *mine);
    require(mine);
    uint64_t *got = call == BCAST ? mine : mine + WORDS;
    for (size_t i = 0; i < WORDS; i++)
        mine[i] = me + i;
    counts *own = start_counting(world);
    if (call == BCAST)
        msv_bcast(world, msv_span(mine, WORDS));
    else if (call == SCAN)
        msv_scan(world, msv_span(mine, WORDS), msv_span(got, WORDS), MSV_SUM);
    else
        msv_allreduce(world, msv_span(mine, WORDS), msv_span(got, WORDS), MSV_SUM);
    counting = NULL;
    const uint64_t terms = call == BCAST ? 1 : call == SCAN ? me + 1 : (uint64_t)msv_size(world);
    for (size_t i = 0; i < WORDS; i++)
        require(got[i] == terms * (terms - 1) / 2 + terms * i);
    char what[64];
    (void)snprintf(what, sizeof what, "payloads moved in a large %s", name);
    hold(world, what, (double)own->bytes / (WORDS * sizeof *mine), 1, 4);
    (void)snprintf(what, sizeof what, "flags polled in a large %s", name);
    hold(world, what, lines_of_peers(world, own), 1, 2 * lines_allowed(world));
    free(own);
    free(mine);
}

void count_work(msv_comm *world) {
    is_counted_job = true;
    idle_poll(world);
    small(world, "flags polled in a barrier", false);
    small(world, "flags polled in a small allreduce", true);
    large(world, "allreduce", ALLREDUCE);
    large(world, "broadcast", BCAST);
    large(world, "scan", SCAN);
}
