#include "ops/check/watch.h"

#include <math.h>

/* A proof takes about five looks. They become rarer as the wait goes on. */
static const double first_interval = 0.02, last_interval = 0.2;

enum { HINTS = 3 };

typedef struct notice {
    char text[MSV_STALL_TEXT + 200 * (HINTS + 1)];
    int hinted[HINTS];
    size_t hint_count;
} notice;

static void hint_about(notice *told, const msv_edge *edge, int rank) {
    const msv_wait_state *peer = msv_wait_state_of(edge->comm, rank);
    const bool is_away = peer && atomic_load_explicit(&peer->has_active, memory_order_relaxed) &&
                         !msv_wait_state_is_recent(peer);
    /* Between nodes, only a message that has stopped halfway shows it. */
    if (peer ? !is_away : edge->kind != MSV_EDGE_DATA)
        return;
    const int job_rank = edge->comm->members[rank].job_rank;
    for (size_t i = 0; i < told->hint_count; i++)
        if (told->hinted[i] == job_rank)
            return;
    if (told->hint_count == HINTS)
        return;
    told->hinted[told->hint_count++] = job_rank;
    msv_text_append(told->text, sizeof told->text, "\n  rank %d %s outside Missive with a request pending",
                    job_rank, peer ? "is" : "may be");
}

static void hint(void *state, const msv_edge *edge) {
    if (edge->peer >= 0)
        hint_about(state, edge, edge->peer);
    for (int local = 0; edge->peer == MSV_ANY && local < edge->comm->group.size; local++)
        hint_about(state, edge, edge->comm->group.locals[local].rank);
}

static MSV_COLD void tell(const msv_waiting *waiting, unsigned seconds) {
    const int job_rank = waiting->call->comm->context->job.rank;
    char wait[MSV_STALL_TEXT];
    msv_waiting_describe(waiting, wait, sizeof wait);
    notice told = {0};
    msv_text_append(told.text, sizeof told.text,
                    "missive: notice: rank %d has waited for %u s, and goes on waiting\n  rank %d: %s",
                    job_rank, seconds, job_rank, wait);
    msv_waiting_visit(waiting, hint, &told);
    if (told.hint_count)
        msv_text_append(told.text, sizeof told.text,
                        "\n  requests advance only while their rank waits or tests in Missive");
    msv_report(told.text);
}

double msv_watch_show_presence(msv_context *context) {
    const double now = msv_time();
    if (context->arena.shared)
        atomic_store_explicit(&context->arena.shared->wait_state.waited_at, (uint64_t)(1e3 * now),
                              memory_order_relaxed);
    return now;
}

/* Another thread may have finished the requests during the rest. */
static bool is_over(const msv_waiting *waiting) {
    const bool any = waiting->mode == MSV_AWAIT_ANY;
    for (size_t i = 0; i < waiting->count; i++)
        if (waiting->requests[i] && !waiting->requests[i]->pending == any)
            return any;
    return !any;
}

void msv_watch_long_wait(msv_watch *watch, const msv_waiting *waiting) {
    const msv_comm *comm = waiting->call->comm;
    const double now = msv_watch_show_presence(comm->context);
    if (watch->rests == MSV_UNWATCHED_RESTS)
        *watch = (msv_watch){.rests = watch->rests, .start = now, .next_look = now + first_interval};
    if (now < watch->next_look || is_over(waiting))
        return;
    const double waited = now - watch->start;
    watch->next_look = now + fmin(fmax(waited / 4, first_interval), last_interval);
    const unsigned patience = comm->settings.wait_notice;
    if (patience && waited >= patience && !watch->has_told) {
        watch->has_told = true;
        tell(waiting, patience);
    }
    msv_deadlock_look(&watch->stalling, waiting);
}
