#include "ops/handshake/backlog.h"

#include <stdlib.h>
#include <time.h>

/* ---- Conflicts ---- */

static void describe_arguments(const msv_signature *signature, char *text, size_t capacity) {
    const msv_op op = (msv_op)(signature->operation >> 8 & 0xff);
    const msv_type type = msv_type_decode(signature->type);
    if (op)
        msv_text_append(text, capacity, "%s%s, ", signature->operation >> 16 ? "commutative " : "",
                        msv_op_name(op));
    if (signature->bytes != MSV_ANY_BYTES)
        msv_text_append(text, capacity, "%s", msv_amount_name((size_t)signature->bytes, type).text);
    else if (signature->type)
        msv_text_append(text, capacity, "%s", msv_type_name(type).text);
    if (signature->root >= 0)
        msv_text_append(text, capacity, "%sroot %d", text[0] ? ", " : "", signature->root);
}

void msv_collective_describe(const msv_call *call, const msv_signature *signature, char *text,
                             size_t capacity) {
    char arguments[200] = "";
    if (call->subject)
        call->subject->describe(call->subject, arguments, sizeof arguments);
    else
        describe_arguments(signature, arguments, sizeof arguments);
    msv_text_append(text, capacity, "%s(%s)", call->name, arguments);
    msv_site_describe(call->site, text, capacity);
}

msv_party msv_party_on_node(const msv_comm *comm, int local, uint32_t round) {
    const msv_local_rank *peer = &comm->group.locals[local];
    const msv_cell *cell = msv_slot_cell(peer->slot, round);
    msv_party party = {.rank = peer->rank, .signature = &cell->signature, .flags = cell->flags};
    if (cell->flags & MSV_RECORD_LEAVES) {
        const msv_shared_site site = peer->slot->sites[round % MSV_CELLS];
        party.name = peer->arena->names + site.name;
        party.site = (msv_site){site.file ? peer->arena->names + site.file : NULL, site.line};
    }
    return party;
}

msv_party msv_party_on_hop(const msv_hop *hop) {
    msv_party party = {.rank = hop->peer, .signature = &hop->head.signature, .flags = hop->head.flags};
    if (party.flags & MSV_RECORD_LEAVES) {
        const msv_site_text *site = &hop->site;
        party.name = site->text;
        party.site = (msv_site){site->text + strlen(site->text) + 1, site->line};
    }
    return party;
}

static void add_line(char *text, int rank, const msv_call *call, const msv_signature *signature) {
    msv_text_append(text, MSV_ERROR_TEXT, "\n  rank %d: ", rank);
    msv_collective_describe(call, signature, text, MSV_ERROR_TEXT);
}

static void describe_conflict(const msv_call *call, const msv_signature *own, uint64_t number,
                              const msv_party *other, const char *other_name, char *text) {
    const msv_comm *comm = call->comm;
    const msv_call theirs = {.name = other && other->name ? other->name : other_name,
                             .site = other ? other->site : (msv_site){0}};
    msv_text_append(text, MSV_ERROR_TEXT, "missive: %s collective %llu of \"%s\"",
                    other && (other->flags & MSV_RECORD_FAILED) ? "another rank failed in"
                                                                : "ranks disagree on",
                    (unsigned long long)number, comm->name);
    if (other && other->rank < comm->rank)
        add_line(text, other->rank, &theirs, other->signature);
    add_line(text, comm->rank, call, own);
    if (other && other->rank > comm->rank)
        add_line(text, other->rank, &theirs, other->signature);
}

/* Only types of one size, or built-in operators, may differ, so that all ranks take the same route.
 * So may the blocks of a gather that the handshake carries. */
bool msv_conflict_tolerate(const msv_call *call, const msv_signature *own, uint64_t number,
                           const msv_party *other) {
    const msv_signature *theirs = other->signature;
    const bool has_custom =
        (own->operation >> 8 & 0xff) == MSV_CUSTOM || (theirs->operation >> 8 & 0xff) == MSV_CUSTOM;
    const bool sizes_may_differ = own->operation == MSV_GATHER && call->comm->flat &&
                                  own->bytes <= MSV_WIDE_CAPACITY && theirs->bytes <= MSV_WIDE_CAPACITY;
    if (!msv_comm_tolerates(call->comm) || (other->flags & MSV_RECORD_FAILED) ||
        ((own->operation ^ theirs->operation) & (has_custom ? UINT32_MAX : 0xff)) ||
        own->root != theirs->root || own->fingerprint != theirs->fingerprint ||
        (own->bytes != theirs->bytes && theirs->bytes != MSV_ANY_BYTES && !sizes_may_differ))
        return false;
    char text[MSV_ERROR_TEXT] = "";
    describe_conflict(call, own, number, other, call->name, text);
    msv_call_warn(call, MSV_ERR_MISMATCH, text);
    return true;
}

void msv_conflict_end_job(const msv_call *call, const msv_signature *own, uint64_t number,
                          const msv_party *other) {
    msv_comm *comm = call->comm;
    char text[MSV_ERROR_TEXT] = "";
    const bool has_failed = other && (other->flags & MSV_RECORD_FAILED);
    describe_conflict(call, own, number, other, "another call", text);
    if (!call->error && (!other || !other->name || has_failed)) {
        if (comm->spans && !comm->context->without_mpi)
            msv_outbox_settle(&comm->outbox, true);
        (void)nanosleep(&(struct timespec){.tv_sec = 3}, NULL);
    }
    msv_report(call->error ? comm->errors.text : text);
    msv_end_job(EXIT_FAILURE);
}

/* ---- Catching up ---- */

MSV_INLINE bool agrees(msv_comm *comm, uint32_t round, const msv_signature *signature, uint16_t flags) {
    return msv_signature_merge(&comm->history[round % MSV_WINDOW].signature, signature) &&
           !(flags & MSV_RECORD_FAILED);
}

static MSV_COLD void object(msv_comm *comm, uint32_t round, msv_party other) {
    const msv_left_round *own = &comm->history[round % MSV_WINDOW];
    const msv_call call = {.comm = comm, .name = own->name, .site = own->site};
    if (!msv_conflict_tolerate(&call, &own->signature, own->number, &other))
        msv_conflict_end_job(&call, &own->signature, own->number, &other);
}

int msv_group_children(const msv_comm *comm, int *children) {
    const msv_node_group *group = &comm->group;
    const int fan = (int)comm->settings.fan_in;
    int count = 0;
    for (int stride = 1; stride < group->size && group->me % (stride * fan) == 0; stride *= fan)
        for (int child = group->me + stride; child < group->size && child < group->me + stride * fan;
             child += stride)
            children[count++] = child;
    return count;
}

static int list_neighbours(const msv_comm *comm, int *locals) {
    int count = comm->flat ? 0 : msv_group_children(comm, locals);
    for (int local = 0; comm->flat && local < comm->size; local++)
        if (local != comm->rank)
            locals[count++] = local;
    return count;
}

bool msv_backlog_check_locals(msv_comm *comm, uint32_t round) {
    const msv_node_group *group = &comm->group;
    int locals[MSV_NODE_RANKS];
    const int count = list_neighbours(comm, locals);
    for (; (int32_t)(round - comm->checked) > 0; comm->checked++) {
        const uint32_t next = comm->checked + 1;
        for (int i = 0; i < count; i++) {
            const msv_cell *cell = msv_slot_cell(group->locals[locals[i]].slot, next);
            if (!msv_group_has_posted(group, locals[i], next))
                return false;
            MSV_ASSERT(MSV_HINT(cell->round) == next);
            __builtin_prefetch(msv_slot_cell(group->locals[locals[i]].slot, next + MSV_FETCHED_ROUNDS));
            if (MSV_UNLIKELY(!agrees(comm, next, &cell->signature, cell->flags)))
                object(comm, next, msv_party_on_node(comm, locals[i], next));
        }
    }
    return true;
}

bool msv_backlog_check_hop(msv_comm *comm, msv_hop *hop, uint32_t round) {
    while (msv_hop_receives(hop) && (int32_t)(round - hop->heard) > 0) {
        if (!msv_leaders_receive(&comm->outbox, hop, NULL, 0))
            return false;
        if (!agrees(comm, hop->heard, &hop->head.signature, hop->head.flags))
            object(comm, hop->heard, msv_party_on_hop(hop));
    }
    return true;
}

void msv_backlog_check(msv_comm *comm) {
    if (!comm->has_backlog)
        return;
    bool is_done = msv_backlog_check_locals(comm, comm->left);
    for (int hop = 0; comm->spans && hop < comm->leaders->hop_count; hop++)
        is_done &= msv_backlog_check_hop(comm, &comm->leaders->hops[hop], comm->left);
    comm->has_backlog = !is_done;
}

/* Ranks that are a whole window behind get a moment to gain a quarter, or each line would pass back and
 * forth. */
bool msv_backlog_has_room(msv_comm *comm, int *late) {
    msv_node_group *group = &comm->group;
    const uint32_t needed = group->round - MSV_WINDOW;
    int local = msv_group_find_late(group, needed);
    if (local >= 0) {
        for (unsigned polls = comm->quick_polls / 8;
             polls && msv_group_find_late(group, needed + MSV_WINDOW / 4) >= 0; polls--)
            msv_cpu_relax();
        local = msv_group_find_late(group, needed);
    }
    if (local >= 0) {
        *late = group->locals[local].rank;
        return false;
    }
    if ((int32_t)(needed - comm->checked) > 0)
        (void)msv_backlog_check_locals(comm, needed);
    for (int hop = 0; comm->spans && hop < comm->leaders->hop_count; hop++) {
        *late = comm->leaders->hops[hop].peer;
        if (!msv_backlog_check_hop(comm, &comm->leaders->hops[hop], needed))
            return false;
    }
    return true;
}
