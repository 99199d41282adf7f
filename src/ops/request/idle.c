#include "ops/request/idle.h"

#include <math.h>
#include <sched.h>

/* In seconds. A sleep adds tens of microseconds to a wait, so it comes only where that no longer shows. */
static const double ring_after = 15e-6, sleep_after = 2e-3, min_sleep = 50e-6, max_sleep = 1e-3;
/* A rank that loses its core for so long, twice within a while, shares it with some other work. */
static const double preemption = 1e-3, preemption_memory = 0.1;

/* A yield that returns sooner has let nobody else run. */
static const double lone_yield = 2e-6;

enum { POKES_AFTER_SLEEP = 8, SURVEY_PAUSE = 16 };

/* Calls `visit` for each rank on this node that could meet the edge. */
static void each_peer(const msv_edge *edge, void (*visit)(const msv_edge *, const msv_member *, void *),
                      void *state) {
    const msv_comm *comm = edge->comm;
    for (int local = 0; local < (edge->peer == MSV_ANY ? comm->group.size : 1); local++) {
        const int rank = edge->peer == MSV_ANY ? comm->group.locals[local].rank : edge->peer;
        if (rank >= 0 && comm->members[rank].ring)
            visit(edge, &comm->members[rank], state);
    }
}

/* Waking a progress thread takes time from the rank's own work, so it must have something to do for this
 * edge. */
static void ring(const msv_edge *edge, const msv_member *peer, void *state) {
    msv_idleness *idleness = state;
    msv_doorbell *bell = &peer->ring->peer->doorbell;
    const bool has_packets =
        (edge->kind == MSV_EDGE_DATA || (edge->kind == MSV_EDGE_RECEIVE && MSV_HINT(bell->has_active))) &&
        msv_ring_has_unread(peer->ring);
    const bool has_work = has_packets || (edge->is_collective && MSV_HINT(bell->has_collectives)) ||
                          (edge->kind != MSV_EDGE_JOINING && MSV_HINT(bell->has_sends));
    if (idleness)
        idleness->shares_core |= MSV_HINT(bell->cpu) == MSV_HINT(edge->comm->context->doorbell->cpu);
    /* Ranks that sleep in a wait for a third must not keep waking each other. */
    if (!MSV_HINT(bell->waiters) && has_work)
        msv_doorbell_call_helper(bell);
    else if (has_packets || (has_work && edge->kind == MSV_EDGE_DATA))
        msv_doorbell_wake(bell);
}

void msv_ring_edge(void *state, const msv_edge *edge) {
    msv_idleness *idleness = state;
    each_peer(edge, ring, idleness);
    const bool is_remote = edge->comm->spans && (edge->peer < 0 || !edge->comm->members[edge->peer].ring);
    if (idleness)
        idleness->needs_polls |= is_remote && (edge->kind == MSV_EDGE_DATA || edge->kind == MSV_EDGE_RECEIVE);
}

static void ask_to_be_woken(const msv_edge *edge, const msv_member *peer, void *state) {
    (void)state;
    if (edge->is_collective)
        MSV_SET_HINT(peer->ring->peer->slots[peer->slot].has_sleepers, true);
}

static void subscribe(void *state, const msv_edge *edge) {
    each_peer(edge, ask_to_be_woken, state);
}

/* A wait may have a great many edges, and be idle for a moment after each few messages. So a long survey of
 * them puts the next one off. One that was only preempted does not. */
static void survey(const msv_waiting *waiting, msv_edge_visitor *visit, void *state, double now) {
    msv_context *context = waiting->call->comm->context;
    if (now < context->next_survey)
        return;
    context->is_ringing = true;
    msv_waiting_visit(waiting, visit, state);
    context->is_ringing = false;
    const double took = msv_time() - now;
    if (fmin(took, context->survey_took) > ring_after)
        context->next_survey = now + SURVEY_PAUSE * fmin(took, context->survey_took);
    context->survey_took = took;
}

/* The peer may be waiting for the program's own MPI traffic to advance. */
static void poke(const msv_context *context, int times) {
    while (context->poked && times--)
        msv_net_poke(context->poked);
}

/* Yields the core if `seconds` is 0. Other threads of the program's may call meanwhile. */
static void give_way(const msv_call *call, double seconds) {
    msv_context *context = call->comm->context;
    _Atomic uint32_t *asleep = &context->doorbell->asleep;
    context->resting = call;
    msv_context_unlock(context);
    if (seconds > 0)
        msv_futex_wait(asleep, 1, seconds);
    else
        (void)sched_yield();
    msv_context_lock(context);
    context->resting = NULL;
}

static bool is_core_shared(msv_context *context, msv_idleness *idleness, double now) {
    if (now - idleness->latest > preemption) {
        if (now - context->preempted_at < preemption_memory)
            context->shared_until = now + preemption_memory;
        context->preempted_at = now;
    }
    return now < context->shared_until;
}

/* Peers look at the flag without a fence. So it is raised one poll before the sleep, and sleeps start short.
 */
static void doze(msv_idleness *idleness, const msv_waiting *waiting, double waited) {
    msv_context *context = waiting->call->comm->context;
    if (idleness->may_be_woken && MSV_HINT(context->doorbell->asleep)) {
        give_way(waiting->call, fmin(fmax(waited / 16, min_sleep), max_sleep));
        poke(context, POKES_AFTER_SLEEP);
    } else {
        MSV_SET_HINT(context->doorbell->asleep, 1);
    }
    idleness->may_be_woken = true;
    survey(waiting, subscribe, NULL, msv_time());
}

void msv_idle(msv_idleness *idleness, const msv_waiting *waiting) {
    msv_context *context = waiting->call->comm->context;
    const double now = msv_time();
    if (idleness->since == 0) {
        *idleness = (msv_idleness){.since = now, .latest = now, .next_ring = now + ring_after};
        MSV_SET_HINT(context->doorbell->cpu, sched_getcpu() + 1);
    }
    const double waited = now - idleness->since;
    if (now >= idleness->next_ring && now >= context->next_survey) {
        idleness->next_ring = now + fmin(waited, max_sleep);
        idleness->shares_core = idleness->needs_polls = false;
        survey(waiting, msv_ring_edge, idleness, now);
    }
    const bool is_auto = context->settings.wait == MSV_WAIT_AUTO;
    const bool yields = context->yields || (is_auto && idleness->shares_core);
    if (yields || waited >= ring_after)
        poke(context, 1);
    /* Beside a busy thread, a yield would give away a whole time slice, where a sleeper is let back in at
     * once. */
    const bool is_long =
        waited >= sleep_after || (!yields && is_core_shared(context, idleness, now) && waited >= ring_after);
    idleness->latest = now;
    if (is_auto && is_long && !idleness->needs_polls && !context->serves_mpi) {
        doze(idleness, waiting, waited);
        idleness->latest = msv_time();
    } else if (yields || msv_lock_is_wanted(&context->lock)) {
        give_way(waiting->call, 0);
        const bool was_lone = is_auto && msv_time() - now < lone_yield;
        context->lone_yields = was_lone ? context->lone_yields + (context->lone_yields < MSV_LONE_YIELDS) : 0;
    }
}

/* Another thread may still be asleep. */
void msv_idleness_end(msv_idleness *idleness, msv_context *context) {
    if (idleness->may_be_woken && MSV_HINT(context->doorbell->waiters) == 1)
        MSV_SET_HINT(context->doorbell->asleep, 0);
    idleness->since = 0;
}

void msv_idle_between_tests(const msv_waiting *waiting) {
    msv_context *context = waiting->call->comm->context;
    const double now = msv_time();
    if (now >= context->next_ring) {
        context->next_ring = now + 4 * ring_after + 1e-8 * (double)waiting->count;
        survey(waiting, msv_ring_edge, NULL, now);
    }
    poke(context, 1);
    if (context->yields)
        give_way(waiting->call, 0);
}
