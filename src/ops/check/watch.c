#include "ops/check/watch.h"

#include <math.h>

/* A proof takes about five looks. They become rarer as the wait goes on. */
static const double first_interval = 0.02, last_interval = 0.2;

enum { HINTS = 3, SECONDS_FOR_A_HINT = 4 };

/* The awaited ranks that seem to be outside Missive, with work that no thread does for them. */
typedef struct hints {
    const msv_waiting *waiting;
    char text[100 * HINTS];
    int ranks[HINTS];
    size_t count;
    bool are_remote;
} hints;

static bool is_away(const hints *found, const msv_edge *edge, int rank) {
    const msv_context *context = edge->comm->context;
    const msv_ring *ring = rank >= 0 ? edge->comm->members[rank].ring : NULL;
    if (ring) {
        const msv_doorbell *bell = &ring->peer->doorbell;
        return (MSV_HINT(bell->has_active) || edge->kind == MSV_EDGE_DATA) &&
               (MSV_HINT(bell->helper) == MSV_HELPER_ABSENT || MSV_HINT(bell->is_stuck)) &&
               !msv_wait_state_is_recent(&ring->peer->wait_state);
    }
    /* Of another node, this rank sees only that data does not move, or a collective that it started itself.
     */
    return rank != edge->comm->rank && !(context->concurrent && context->settings.progress) &&
           (edge->kind == MSV_EDGE_DATA || edge->kind == MSV_EDGE_RECEIVE ||
            (edge->kind == MSV_EDGE_NODES && !msv_list_empty(&context->active) &&
             found->waiting->requests[0]->call != found->waiting->call));
}

static void hint_about(hints *found, const msv_edge *edge, int rank) {
    const int job_rank = rank < 0 ? -1 : edge->comm->members[rank].job_rank;
    for (size_t i = 0; i < found->count; i++)
        if (found->ranks[i] == job_rank)
            return;
    if (found->count == HINTS || !is_away(found, edge, rank))
        return;
    const bool is_remote = rank < 0 || !edge->comm->members[rank].ring;
    found->are_remote |= is_remote || edge->comm->spans;
    found->ranks[found->count++] = job_rank;
    if (rank < 0)
        msv_text_append(found->text, sizeof found->text, "\n  a rank on another node");
    else
        msv_text_append(found->text, sizeof found->text, "\n  rank %d", job_rank);
    msv_text_append(found->text, sizeof found->text, " %s outside Missive with a request pending",
                    is_remote ? "may be" : "is");
}

static void hint(void *state, const msv_edge *edge) {
    if (edge->peer != MSV_ANY)
        hint_about(state, edge, edge->peer);
    for (int local = 0; edge->peer == MSV_ANY && local < edge->comm->group.size; local++)
        hint_about(state, edge, edge->comm->group.locals[local].rank);
}

/* Says whether it has spoken. A notice that comes early for its hints comes once in a process. */
static MSV_COLD bool tell(const msv_waiting *waiting, double waited, unsigned patience) {
    msv_context *context = waiting->call->comm->context;
    hints found = {.waiting = waiting};
    msv_waiting_visit(waiting, hint, &found);
    if (waited < patience && (!found.count || context->has_hinted))
        return false;
    context->has_hinted |= found.count > 0;
    char wait[MSV_STALL_TEXT];
    msv_waiting_describe(waiting, wait, sizeof wait);
    char text[MSV_STALL_TEXT + sizeof found.text + 400] = "";
    msv_text_append(text, sizeof text,
                    "missive: notice: rank %d has waited for %u s, and goes on waiting\n  rank %d: %s%s",
                    context->job.rank, (unsigned)waited, context->job.rank, wait, found.text);
    if (found.count)
        msv_text_append(text, sizeof text, "\n  %s only while their rank waits or tests in Missive%s",
                        !context->settings.progress ? "with MISSIVE_PROGRESS=off, requests advance"
                        : found.are_remote          ? "between nodes, receives and collectives advance"
                                                    : "reductions by the program's own operator advance",
                        found.are_remote && context->settings.progress
                            ? ", unless MPI runs with MPI_THREAD_MULTIPLE (MSV_THREADS_MULTIPLE)"
                            : "");
    msv_report(text);
    return true;
}

void msv_watch_show_presence(msv_context *context, double now) {
    if (context->arena.shared)
        atomic_store_explicit(&context->arena.shared->wait_state.waited_at, (uint64_t)(1e3 * now),
                              memory_order_relaxed);
}

void msv_watch_idle(msv_watch *watch, const msv_waiting *waiting, double now) {
    msv_context *context = waiting->call->comm->context;
    if (watch->start == 0)
        *watch = (msv_watch){.start = now, .next_look = now + first_interval};
    if (now < watch->next_look)
        return;
    msv_watch_show_presence(context, now);
    const double waited = now - watch->start;
    watch->next_look = now + fmin(fmax(waited / 4, first_interval), last_interval);
    const unsigned patience = waiting->call->comm->settings.wait_notice;
    if (patience && waited >= fmin(patience, SECONDS_FOR_A_HINT) && !watch->has_told)
        watch->has_told = tell(waiting, waited, patience);
    const uint64_t events = context->events;
    context->hooks->long_wait(waiting, waited);
    if (context->events == events)
        msv_deadlock_look(&watch->stalling, waiting);
}
