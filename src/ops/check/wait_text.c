#include "ops/check/wait_text.h"

#include "ops/coll/engine.h"
#include "ops/p2p/match.h"
#include "ops/p2p/message.h"

enum { EDGES_LISTED = 3, RANKS_LISTED = 6, RECENT_MILLISECONDS = 500 };

typedef struct visitor {
    msv_edge_visitor *visit;
    void *state;
} visitor;

static void visit_transfer(const visitor *to, const msv_transfer *transfer, msv_edge_kind kind) {
    to->visit(to->state, &(msv_edge){kind, transfer->call->comm, transfer->peer, transfer->tag, transfer});
}

static msv_edge_kind need_of_send(const msv_transfer *send) {
    const msv_link *link = send->call->comm->members[send->peer].link;
    return link && !msv_list_empty(&link->sending) ? MSV_EDGE_DATA : MSV_EDGE_RECEIVE;
}

static void visit_message(const visitor *to, const msv_message *message) {
    if (message->receives && !message->receive.done)
        visit_transfer(to, &message->receive, message->receive.stamp ? MSV_EDGE_MESSAGE : MSV_EDGE_DATA);
    if (message->sends && !message->send.done)
        visit_transfer(to, &message->send, need_of_send(&message->send));
}

/* Whichever collective is awaited, the first in the queue has to end before it. */
static void visit_collective(const visitor *to, const msv_comm *comm) {
    const msv_coll *first = MSV_CONTAINER(comm->collectives.next, msv_coll, in_queue);
    const bool opens = first->phase == MSV_PHASE_SIZING || first->phase == MSV_PHASE_HANDSHAKE;
    const msv_node_group *group = &comm->group;
    bool has_absentees = false;
    for (int local = 0; local < group->size; local++) {
        if (local == group->me || (opens && msv_group_has(group, msv_group_cell(group, local))))
            continue;
        has_absentees = has_absentees || local != 0;
        to->visit(to->state, &(msv_edge){.kind = opens ? MSV_EDGE_JOINING : MSV_EDGE_DATA,
                                         .comm = comm,
                                         .peer = group->locals[local].rank});
    }
    if (!comm->spans || (opens && has_absentees))
        return;
    const bool hops = opens && first->handshake.stage == MSV_HANDSHAKE_HOP;
    to->visit(to->state, &(msv_edge){.kind = opens ? MSV_EDGE_NODES : MSV_EDGE_DATA,
                                     .comm = comm,
                                     .peer = hops ? comm->hops[first->handshake.next].peer : MSV_NOBODY});
}

static void visit_queue(const visitor *to, const msv_request *request, const msv_list *queue, size_t offset,
                        msv_edge_kind kind) {
    MSV_LIST_EACH (node, queue) {
        const msv_transfer *transfer = (const msv_transfer *)(const void *)((const char *)node - offset);
        if (transfer->pending == &request->pending)
            visit_transfer(to, transfer, kind);
    }
}

/* Finds the transfers that count towards a pattern's request. */
static void visit_counted(const visitor *to, const msv_request *request) {
    const size_t in_queue = offsetof(msv_transfer, in_queue);
    const size_t in_rendezvous = offsetof(msv_transfer, in_rendezvous);
    const msv_comm *comm = request->call->comm;
    visit_queue(to, request, &comm->posted_any, in_queue, MSV_EDGE_MESSAGE);
    for (const msv_member *member = comm->members; member < comm->members + comm->size; member++) {
        visit_queue(to, request, &member->posted, in_queue, MSV_EDGE_MESSAGE);
        if (!member->link)
            continue;
        visit_queue(to, request, &member->link->awaiting_cts, in_rendezvous, MSV_EDGE_RECEIVE);
        visit_queue(to, request, &member->link->announcing, in_queue, MSV_EDGE_DATA);
        visit_queue(to, request, &member->link->sending, in_rendezvous, MSV_EDGE_DATA);
        visit_queue(to, request, &member->link->receiving, in_rendezvous, MSV_EDGE_DATA);
    }
}

void msv_edges_visit(const msv_request *request, msv_edge_visitor *visit, void *state) {
    const visitor to = {visit, state};
    if (request->kind == &msv_message_kind) {
        visit_message(&to, (const msv_message *)request);
    } else if (request->kind == &msv_coll_kind) {
        visit_collective(&to, request->call->comm);
    } else if (request->kind == &msv_probe_kind) {
        const msv_probe_request *probe = (const msv_probe_request *)request;
        visit(state, &(msv_edge){MSV_EDGE_MESSAGE, request->call->comm, probe->peer, probe->tag, NULL});
    } else {
        visit_counted(&to, request);
    }
}

void msv_waiting_visit(const msv_waiting *waiting, msv_edge_visitor *visit, void *state) {
    for (size_t i = 0; i < waiting->count; i++)
        if (waiting->requests[i] && waiting->requests[i]->pending)
            msv_edges_visit(waiting->requests[i], visit, state);
}

const msv_shared *msv_arena_of(const msv_comm *comm, int rank) {
    const msv_link *link = rank >= 0 ? comm->members[rank].link : NULL;
    return link && link->ring ? link->ring->peer : NULL;
}

bool msv_wait_state_is_recent(const msv_wait_state *wait_state) {
    const uint64_t waited_at = atomic_load_explicit(&wait_state->waited_at, memory_order_relaxed);
    return (double)(waited_at + RECENT_MILLISECONDS) > 1e3 * msv_time();
}

/* ---- In words ---- */

typedef struct wording {
    const msv_waiting *waiting;
    const msv_request *request;
    char *text;
    size_t capacity;
    size_t clauses;
    /* The needs of a collective make one clause. */
    char ranks[RANKS_LISTED * 16];
    size_t rank_count;
    bool moves, crosses_nodes;
} wording;

static bool open_clause(wording *words) {
    if (words->clauses++ >= EDGES_LISTED)
        return false;
    const char *joint = words->waiting->mode == MSV_AWAIT_ANY ? ", or" : ", and";
    msv_text_append(words->text, words->capacity, "%s for ", words->clauses > 1 ? joint : "");
    return true;
}

static void close_clause(const wording *words) {
    const msv_call *start = words->request->call;
    const msv_call *call = words->waiting->call;
    if (start->name == call->name && start->site.line == call->site.line)
        return;
    msv_text_append(words->text, words->capacity, " (");
    msv_call_describe(start, words->text, words->capacity);
    msv_text_append(words->text, words->capacity, ")");
}

static void word_transfer(void *state, const msv_edge *edge) {
    wording *words = state;
    if (!open_clause(words))
        return;
    char tag[32] = "";
    char peer[32] = "";
    if (edge->tag >= 0)
        msv_text_append(tag, sizeof tag, " with tag %d", edge->tag);
    if (edge->peer == MSV_ANY)
        msv_text_append(peer, sizeof peer, "any rank");
    else
        msv_text_append(peer, sizeof peer, "rank %d", edge->comm->members[edge->peer].job_rank);
    if (edge->kind == MSV_EDGE_MESSAGE)
        msv_text_append(words->text, words->capacity, "a message%s from %s", tag, peer);
    else if (edge->kind == MSV_EDGE_RECEIVE)
        msv_text_append(words->text, words->capacity, "%s to receive a message%s", peer, tag);
    else
        msv_text_append(words->text, words->capacity, "%s to advance a message%s that is under way", peer,
                        tag);
    if (strcmp(edge->comm->name, "world") != 0)
        msv_text_append(words->text, words->capacity, " on \"%s\"", edge->comm->name);
    close_clause(words);
}

/* In a tree, a rank that has joined leaves its cell empty until those below it have. */
static bool has_joined(const msv_edge *edge) {
    const msv_wait_state *wait_state = &msv_arena_of(edge->comm, edge->peer)->wait_state;
    msv_stall stall;
    return msv_wait_state_is_recent(wait_state) && msv_wait_state_read(wait_state, &stall) &&
           stall.busy_slots >> edge->comm->members[edge->peer].slot & 1;
}

static void note_absentee(void *state, const msv_edge *edge) {
    wording *words = state;
    words->moves = edge->kind == MSV_EDGE_DATA;
    words->crosses_nodes = edge->kind == MSV_EDGE_NODES && edge->comm->size > 2;
    if (edge->peer < 0 || (edge->kind == MSV_EDGE_JOINING && has_joined(edge)))
        return;
    if (words->rank_count++ < RANKS_LISTED)
        msv_text_append(words->ranks, sizeof words->ranks, "%s%d", words->rank_count > 1 ? ", " : "",
                        edge->comm->members[edge->peer].job_rank);
}

static void word_collective(wording *words) {
    if (!open_clause(words))
        return;
    words->ranks[0] = '\0';
    words->rank_count = 0;
    words->moves = words->crosses_nodes = false;
    msv_edges_visit(words->request, note_absentee, words);
    char *text = words->text;
    const size_t capacity = words->capacity;
    if (words->rank_count == 0 || words->moves)
        msv_text_append(text, capacity, words->crosses_nodes ? "ranks on other nodes" : "the other ranks");
    else
        msv_text_append(text, capacity, "rank%s %s", words->rank_count > 1 ? "s" : "", words->ranks);
    if (words->rank_count > RANKS_LISTED && !words->moves)
        msv_text_append(text, capacity, " and %zu more", words->rank_count - RANKS_LISTED);
    if (words->rank_count && words->crosses_nodes)
        msv_text_append(text, capacity, ", or a rank that it waits for,");
    const msv_comm *comm = words->request->call->comm;
    msv_text_append(text, capacity, " to %s collective %llu of \"%s\"", words->moves ? "advance" : "join",
                    (unsigned long long)comm->collective_count, comm->name);
    close_clause(words);
}

void msv_waiting_describe(const msv_waiting *waiting, char *text, size_t capacity) {
    wording words = {.waiting = waiting, .text = text, .capacity = capacity};
    text[0] = '\0';
    msv_call_describe(waiting->call, text, capacity);
    msv_text_append(text, capacity, " waits");
    for (size_t i = 0; i < waiting->count; i++) {
        words.request = waiting->requests[i];
        if (!words.request || !words.request->pending)
            continue;
        if (words.request->kind == &msv_coll_kind)
            word_collective(&words);
        else
            msv_edges_visit(words.request, word_transfer, &words);
    }
    if (words.clauses > EDGES_LISTED)
        msv_text_append(text, capacity, ", and for %zu more", words.clauses - EDGES_LISTED);
}
