#include "ops/profile/profile.h"

#include <missive/timer.h>
#include <stdio.h>

/* A call or a timer that is running. */
typedef struct span {
    uint64_t key;
    double start;
} span;

/* Public calls do not nest, so a thread is in at most one. */
static _Thread_local struct {
    span call;
    span timers[MSV_TIMER_DEPTH];
    size_t depth;
} running;

static uint64_t innermost(size_t depth) {
    return depth ? running.timers[depth - 1].key : 0;
}

static MSV_COLD void add_row(msv_profile_table *table, uint64_t key, const char *name, msv_site site,
                             bool is_timer) {
    msv_profile_row row;
    memset(&row, 0, sizeof row); /* Its padding is sent too. */
    row.key = key;
    row.parent = innermost(running.depth);
    row.line = site.line;
    row.is_timer = is_timer;
    const char *file = site.file ? site.file : "?";
    const size_t length = strlen(file);
    (void)snprintf(row.file, sizeof row.file, "%s",
                   file + length - msv_min_size(length, sizeof row.file - 1));
    (void)snprintf(row.name, sizeof row.name, "%s", name);
    /* A row is one line. */
    for (char *letter = row.name; *letter; letter++)
        if ((unsigned char)*letter < ' ')
            *letter = ' ';
    (void)msv_profile_add(table, &row);
}

static span open_span(msv_context *context, const char *name, msv_site site, bool is_timer) {
    msv_profile_table *table = &context->profile->table;
    const uint64_t key = msv_profile_key(innermost(running.depth), name, is_timer ? (msv_site){0} : site);
    if (!msv_profile_find(table, key))
        add_row(table, key, name, site, is_timer);
    return (span){key, msv_time()};
}

static msv_profile_row *close_span(msv_context *context, span ended) {
    const double now = msv_time();
    msv_profile_row *row = msv_profile_find(&context->profile->table, ended.key);
    if (row) {
        row->calls++;
        row->seconds += now - ended.start;
    }
    return row;
}

void msv_profile_enter(const msv_call *call) {
    running.call = open_span(call->comm->context, call->name, call->site, false);
}

/* The same site may be served on one communicator and passed on for another. */
void msv_profile_enter_passed_on(msv_context *context, const char *name, msv_site site) {
    char marked[MSV_ROW_NAME];
    (void)snprintf(marked, sizeof marked, "%s (passed on)", name);
    running.call = open_span(context, marked, site, false);
    msv_profile_row *row = msv_profile_find(&context->profile->table, running.call.key);
    if (row)
        row->is_passed_on = true;
}

void msv_profile_leave(msv_context *context, size_t bytes) {
    msv_profile_row *row = running.call.key ? close_span(context, running.call) : NULL;
    if (row)
        row->bytes += bytes;
    running.call.key = 0;
}

uint64_t msv_profile_current(void) {
    return running.call.key;
}

void msv_profile_add_bytes(msv_context *context, uint64_t key, size_t bytes) {
    msv_profile_row *row = msv_profile_find(&context->profile->table, key);
    if (row)
        row->bytes += bytes;
}

/* ---- Waiting for a late rank ---- */

bool msv_lateness_begin(msv_lateness *lateness, const msv_call *call) {
    if (!running.call.key)
        return false;
    /* No turn has been idle yet. */
    *lateness = (msv_lateness){.events = call->comm->context->events - 1, .edge = {.peer = MSV_NOBODY}};
    return true;
}

static void note_edge(void *state, const msv_edge *edge) {
    msv_lateness *lateness = state;
    if (edge->kind == MSV_EDGE_DATA)
        return;
    lateness->is_late = true;
    lateness->edge = *edge;
}

/* A turn counts if nothing moved in it, and the wait is for a rank that has not yet started its part. */
void msv_lateness_turn(msv_lateness *lateness, const msv_request *first) {
    const uint64_t events = first->call->comm->context->events;
    const double now = msv_time();
    if (events != lateness->events) {
        lateness->is_known = false;
    } else if (!lateness->is_known) {
        lateness->is_late = false;
        first->kind->list_edges(first, note_edge, lateness);
        lateness->is_known = true;
    } else if (lateness->is_late && !lateness->edge.sender) {
        /* Ranks join a collective without any event here. */
        first->kind->list_edges(first, note_edge, lateness);
    }
    if (lateness->is_known && lateness->is_late)
        lateness->seconds += now - lateness->since;
    lateness->since = now;
    lateness->events = events;
}

static int late_rank(const msv_edge *edge) {
    const msv_comm *comm = edge->comm;
    /* A receive from any rank knows its sender by now. */
    int rank = edge->sender ? *edge->sender : edge->peer;
    /* In a tree and between nodes, the rank that is heard last may only be passing the delay on. */
    if (edge->kind == MSV_EDGE_NODES || (edge->kind == MSV_EDGE_JOINING && !comm->flat))
        rank = comm->size == 2 ? 1 - comm->rank : MSV_NOBODY;
    return rank < 0 ? -1 : comm->members[rank].job_rank;
}

/* All of the time goes to the rank that came last, without which the wait would not have ended sooner. */
void msv_lateness_end(const msv_lateness *lateness, msv_context *context) {
    msv_profile_row *row = msv_profile_find(&context->profile->table, running.call.key);
    if (row && lateness->seconds > 0)
        msv_profile_blame(row, late_rank(&lateness->edge), lateness->seconds);
}

/* ---- Timers ---- */

static bool begin_timer(msv_call *call, const char *name) {
    if (running.depth == MSV_TIMER_DEPTH)
        return msv_call_fail(call, MSV_ERR_STATE, "the timer \"%.100s\" would begin inside %d others", name,
                             MSV_TIMER_DEPTH);
    running.timers[running.depth] = open_span(call->comm->context, name, call->site, true);
    running.depth++;
    return true;
}

static bool end_timer(msv_call *call, const char *name) {
    msv_context *context = call->comm->context;
    if (running.depth == 0)
        return msv_call_fail(call, MSV_ERR_STATE, "the timer \"%.100s\" ends, but no timer is running", name);
    const span timer = running.timers[running.depth - 1];
    if (timer.key != msv_profile_key(innermost(running.depth - 1), name, (msv_site){0})) {
        const msv_profile_row *row = msv_profile_find(&context->profile->table, timer.key);
        return msv_call_fail(call, MSV_ERR_STATE,
                             "the timer \"%.100s\" ends, but the innermost is \"%s\", begun at %s:%d", name,
                             row ? row->name : "?", row ? row->file : "?", row ? row->line : 0);
    }
    running.depth--;
    (void)close_span(context, timer);
    return true;
}

/* It does not enter as other calls do, since it has no row of its own. */
static msv_code use_timer(msv_comm *comm, const char *timer, bool (*use)(msv_call *, const char *),
                          const char *name, msv_site site) {
    msv_call call = {.comm = comm, .name = name, .site = site};
    if (!comm || comm->closed) {
        (void)msv_call_enter_guarded(&call);
        return msv_call_refused().error;
    }
    if (timer && !comm->settings.profile)
        return MSV_OK;
    msv_context_lock(comm->context);
    if (timer || msv_call_fail(&call, MSV_ERR_ARGUMENT, "the timer's name is NULL"))
        (void)use(&call, timer);
    msv_context_unlock(comm->context);
    return (msv_code)call.error;
}

msv_code msv_timer_begin_at(msv_comm *comm, const char *name, const msv_options *options, msv_site site) {
    return use_timer(comm, name, begin_timer, "msv_timer_begin", MSV_SITE(options, site));
}

msv_code msv_timer_end_at(msv_comm *comm, const char *name, const msv_options *options, msv_site site) {
    return use_timer(comm, name, end_timer, "msv_timer_end", MSV_SITE(options, site));
}

void msv_profile_stop_timers(msv_context *context) {
    while (running.depth) {
        msv_profile_row *row = close_span(context, running.timers[--running.depth]);
        if (row)
            row->never_ended = true;
    }
}
