#include "ops/check/deadlock.h"

#include <stdlib.h>

_Static_assert((int)MSV_STALL_PEERS >= (int)MSV_NODE_RANKS && (int)MSV_SLOTS <= (int)MSV_STALL_SLOTS,
               "a stall has room for all");

enum { LINES = 12, LOOKS_FOR_A_FULL_REPORT = 2, LOOKS_OF_PATIENCE = 5 };

/* What this rank knows of the process at the other end of each link. */
typedef struct survey {
    msv_context *context;
    msv_stall own;
    msv_peer_set settled; /* it has polled after seeing this rank's stall */
    uint64_t busy_slots[MSV_STALL_PEERS][MSV_STALL_SLOTS / 64];
} survey;

static const msv_wait_state *wait_state_at(const msv_context *context, size_t index) {
    return &context->rings[index]->peer->wait_state;
}

/* Its `peer_count` if it has no such peer. */
static size_t find_peer(const msv_stall *stall, uint64_t identity) {
    size_t index = 0;
    while (index < stall->peer_count && stall->peers[index].identity != identity)
        index++;
    return index;
}

static void read_peers(survey *all) {
    const msv_context *context = all->context;
    all->own.peer_count = (uint32_t)context->node_link_count;
    for (size_t i = 0; i < context->node_link_count; i++) {
        all->own.peers[i].identity = context->rings[i]->peer_address.identity;
        msv_stall theirs;
        if (!msv_wait_state_read(wait_state_at(context, i), &theirs))
            continue;
        all->own.peers[i].number = theirs.number;
        memcpy(all->busy_slots[i], theirs.busy_slots, sizeof theirs.busy_slots);
        const size_t me = find_peer(&theirs, context->arena.address.identity);
        if (me < theirs.peer_count && theirs.peers[me].number == all->own.number)
            msv_peer_set_add(&all->settled, i);
    }
}

/* A poll also finds nothing to do if a ring is full, or if a packet has to wait for memory. */
static void forget_busy_peers(survey *all) {
    for (size_t i = 0; i < all->own.peer_count; i++) {
        const msv_context *context = all->context;
        if (!context->rings[i]->in || msv_ring_peek(context->rings[i]) ||
            context->hooks->link_is_busy(context->node_links[i]))
            all->own.peers[i].number = 0;
    }
}

/* ---- Who holds this rank ---- */

typedef struct inquiry {
    const survey *all;
    msv_holders holders;
} inquiry;

static bool add_holder(const survey *all, const msv_edge *edge, int rank, msv_peer_set *set) {
    const msv_member *member = &edge->comm->members[rank];
    if (!member->ring)
        return false;
    const size_t index = find_peer(&all->own, member->ring->peer_address.identity);
    if (!msv_peer_set_has(&all->settled, index) || all->own.peers[index].number == 0 ||
        (edge->kind == MSV_EDGE_JOINING && msv_slots_have(all->busy_slots[index], member->slot)))
        return false;
    msv_peer_set_add(set, index);
    return true;
}

static void consider(void *state, const msv_edge *edge) {
    inquiry *asked = state;
    const msv_comm *comm = edge->comm;
    if (edge->kind == MSV_EDGE_DATA || edge->kind == MSV_EDGE_NODES)
        return;
    if (edge->peer != MSV_ANY && edge->peer != comm->rank) {
        (void)add_holder(asked->all, edge, edge->peer, &asked->holders.all);
        return;
    }
    /* A rank that waits for itself has a choice among nobody. */
    msv_peer_set senders = {0};
    for (int rank = 0; edge->peer == MSV_ANY && rank < comm->size; rank++)
        if (rank != comm->rank && !add_holder(asked->all, edge, rank, &senders))
            return;
    asked->holders.one_of = senders;
    asked->holders.has_choice = true;
}

/* A wait for any request is held only if each of them is, and then by all who hold one. */
static msv_holders find_holders(const survey *all, const msv_waiting *waiting) {
    if (waiting->mode == MSV_AWAIT_ALL) {
        inquiry asked = {.all = all};
        msv_waiting_visit(waiting, consider, &asked);
        return asked.holders;
    }
    msv_holders united = {.has_choice = true};
    for (size_t i = 0; i < waiting->count; i++) {
        if (!waiting->requests[i])
            continue;
        inquiry asked = {.all = all};
        if (waiting->requests[i]->pending)
            waiting->requests[i]->kind->list_edges(waiting->requests[i], consider, &asked);
        bool is_held = asked.holders.has_choice;
        for (size_t word = 0; word < MSV_LENGTH(united.one_of.bits); word++) {
            is_held = is_held || asked.holders.all.bits[word];
            united.one_of.bits[word] |= asked.holders.all.bits[word] | asked.holders.one_of.bits[word];
        }
        if (!is_held)
            return (msv_holders){0};
    }
    return united;
}

/* ---- Who holds whom. A process has the index of its link, and this one the next. ---- */

typedef struct graph {
    size_t count;
    msv_holders holders[MSV_STALL_PEERS];
    int job_ranks[MSV_STALL_PEERS];
    msv_peer_set stuck;
} graph;

/* Gives false for a process that this one has no link to, or has seen in another stall. */
static bool translate(const survey *all, struct msv_stall_peer peer, msv_peer_set *set) {
    const msv_stall *own = &all->own;
    const size_t index = find_peer(own, peer.identity);
    const bool is_known = index < own->peer_count ? peer.number == own->peers[index].number
                                                  : peer.identity == all->context->arena.address.identity &&
                                                        peer.number == own->number;
    if (is_known)
        msv_peer_set_add(set, index);
    return is_known;
}

static bool read_again(const survey *all, size_t index, msv_stall *stall) {
    return msv_wait_state_read(wait_state_at(all->context, index), stall) &&
           stall->number == all->own.peers[index].number;
}

static void read_graph(const survey *all, graph *waits) {
    const size_t me = all->own.peer_count;
    *waits = (graph){.count = me + 1};
    waits->holders[me] = all->own.holders;
    waits->job_ranks[me] = all->own.job_rank;
    for (size_t i = 0; i < me; i++) {
        msv_stall theirs;
        if (!read_again(all, i, &theirs))
            continue;
        msv_holders *holders = &waits->holders[i];
        waits->job_ranks[i] = theirs.job_rank;
        holders->has_choice = theirs.holders.has_choice;
        for (size_t k = 0; k < theirs.peer_count; k++) {
            if (msv_peer_set_has(&theirs.holders.all, k))
                (void)translate(all, theirs.peers[k], &holders->all);
            if (msv_peer_set_has(&theirs.holders.one_of, k) &&
                !translate(all, theirs.peers[k], &holders->one_of))
                holders->has_choice = false;
        }
    }
}

static bool is_held_by(const msv_holders *holders, const msv_peer_set *stuck) {
    bool has_no_choice = holders->has_choice;
    for (size_t word = 0; word < MSV_LENGTH(stuck->bits); word++) {
        if (holders->all.bits[word] & stuck->bits[word])
            return true;
        has_no_choice = has_no_choice && !(holders->one_of.bits[word] & ~stuck->bits[word]);
    }
    return has_no_choice;
}

/* Starts with everybody, and lets go of whoever the rest do not hold. */
static void find_stuck(graph *waits) {
    memset(&waits->stuck, 0xff, sizeof waits->stuck);
    for (bool shrinks = true; shrinks;) {
        msv_peer_set held = {0};
        for (size_t i = 0; i < waits->count; i++)
            if (is_held_by(&waits->holders[i], &waits->stuck))
                msv_peer_set_add(&held, i);
        shrinks = memcmp(&held, &waits->stuck, sizeof held) != 0;
        waits->stuck = held;
    }
}

/* ---- The report ---- */

typedef struct line {
    int job_rank, others;
    char text[MSV_STALL_TEXT];
} line;

/* The stuck process with the lowest rank above `job_rank`, or `count`. */
static size_t next_stuck(const graph *waits, int job_rank) {
    size_t next = waits->count;
    for (size_t i = 0; i < waits->count; i++)
        if (msv_peer_set_has(&waits->stuck, i) && waits->job_ranks[i] > job_rank &&
            (next == waits->count || waits->job_ranks[i] < waits->job_ranks[next]))
            next = i;
    return next;
}

static _Noreturn void end_job(const survey *all, const graph *waits) {
    line lines[LINES];
    size_t line_count = 0;
    int ranks = 0;
    int unlisted = 0;
    for (size_t i = next_stuck(waits, -1); i < waits->count; i = next_stuck(waits, waits->job_ranks[i])) {
        msv_stall stall = all->own;
        ranks++;
        /* Its wait state is being written only for a moment. */
        bool is_read = i == all->own.peer_count;
        for (int tries = 0; tries < 1000 && !is_read; tries++)
            is_read = msv_wait_state_read(wait_state_at(all->context, i), &stall);
        size_t like = 0;
        while (like < line_count && strcmp(lines[like].text, is_read ? stall.text : "") != 0)
            like++;
        if (like < line_count) {
            lines[like].others++;
        } else if (is_read && line_count < LINES) {
            lines[line_count] = (line){.job_rank = waits->job_ranks[i]};
            memcpy(lines[line_count++].text, stall.text, sizeof stall.text);
        } else {
            unlisted++;
        }
    }
    char text[LINES * (MSV_STALL_TEXT + 64)] = "missive: deadlock: ";
    if (ranks == 1)
        msv_text_append(text, sizeof text, "rank %d waits for itself", all->own.job_rank);
    else
        msv_text_append(text, sizeof text, "%d ranks wait for each other", ranks);
    for (const line *one = lines; one < lines + line_count; one++) {
        msv_text_append(text, sizeof text, "\n  rank %d: %s", one->job_rank, one->text);
        if (one->others)
            msv_text_append(text, sizeof text, " (and %d more like it)", one->others);
    }
    if (unlisted)
        msv_text_append(text, sizeof text, "\n  and %d more", unlisted);
    msv_report(text);
    msv_end_job(EXIT_FAILURE);
}

/* The lowest rank speaks, once the others have had time to post. They speak if it does not. */
static void judge(msv_stalling *stalling, const survey *all) {
    msv_peer_set everybody;
    memset(&everybody, 0xff, sizeof everybody);
    if (!is_held_by(&all->own.holders, &everybody))
        return;
    graph waits;
    read_graph(all, &waits);
    find_stuck(&waits);
    const size_t me = all->own.peer_count;
    if (msv_peer_set_has(&waits.stuck, me) &&
        ++stalling->proofs >= (next_stuck(&waits, -1) == me ? LOOKS_FOR_A_FULL_REPORT : LOOKS_OF_PATIENCE))
        end_job(all, &waits);
}

void msv_deadlock_look(msv_stalling *stalling, const msv_waiting *waiting) {
    msv_context *context = waiting->call->comm->context;
    /* Another thread could end any wait. And the graph needs an index for this process. */
    if (context->concurrent || context->node_link_count == MSV_STALL_PEERS)
        return;
    if (stalling->number == 0 || stalling->events != context->events) {
        stalling->number = ++context->stall_count;
        stalling->events = context->events;
    }
    survey all = {.context = context, .own = {.number = stalling->number, .job_rank = context->job.rank}};
    read_peers(&all);
    context->hooks->progress(context);
    if (context->events != stalling->events)
        return;
    forget_busy_peers(&all);
    MSV_LIST_EACH (node, &context->collecting) {
        const int slot = MSV_CONTAINER(node, msv_comm, in_collecting)->slot;
        if (slot >= 0)
            all.own.busy_slots[slot / 64] |= (uint64_t)1 << slot % 64;
    }
    all.own.holders = find_holders(&all, waiting);
    msv_waiting_describe(waiting, all.own.text, sizeof all.own.text);
    if (context->arena.shared)
        msv_wait_state_post(&context->arena.shared->wait_state, &all.own);
    judge(stalling, &all);
}
