#include "ops/check/wait_text.h"

enum { EDGES_LISTED = 3, RANKS_LISTED = 6 };

typedef struct wording {
    const msv_waiting *waiting;
    const msv_request *request;
    char *text;
    size_t capacity;
    size_t clauses;
    /* The edges of a collective make one clause. */
    char ranks[RANKS_LISTED * 16];
    size_t rank_count;
    bool is_collective, moves, crosses_nodes;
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

static void word_transfer(wording *words, const msv_edge *edge) {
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
    const msv_wait_state *wait_state = msv_wait_state_of(edge->comm, edge->peer);
    msv_stall stall;
    return msv_wait_state_is_recent(wait_state) && msv_wait_state_read(wait_state, &stall) &&
           msv_slots_have(stall.busy_slots, edge->comm->members[edge->peer].slot);
}

static void word_edge(void *state, const msv_edge *edge) {
    wording *words = state;
    words->is_collective = edge->is_collective;
    if (!edge->is_collective) {
        word_transfer(words, edge);
        return;
    }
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
        words.ranks[0] = '\0';
        words.rank_count = 0;
        words.is_collective = false;
        words.request->kind->list_edges(words.request, word_edge, &words);
        if (words.is_collective)
            word_collective(&words);
    }
    if (words.clauses > EDGES_LISTED)
        msv_text_append(text, capacity, ", and for %zu more", words.clauses - EDGES_LISTED);
}
