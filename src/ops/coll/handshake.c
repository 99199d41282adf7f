/* The handshake where ranks are many, on several nodes, or far apart in time. */
#include "ops/coll/handshake.h"

#include "data/pack/copy.h"

/* Between nodes, data that is not combined travels as frames, which start in the record's first line. */
typedef struct frame {
    _Alignas(16) int32_t rank;
    uint32_t bytes;
} frame;

enum { FRAME_SPACE = MSV_RECORD_INLINE + MSV_RECORD_CAPACITY };

static char *frames_of(msv_record *record) {
    return (char *)record + offsetof(msv_record, inline_data);
}

static size_t frame_size(size_t bytes) {
    return sizeof(frame) + msv_round_up(bytes, sizeof(frame));
}

static const char *payload_of(const msv_comm *comm, const msv_handshake *handshake) {
    return comm->spans && comm->group.me == 0 && !handshake->reducer ? frames_of(handshake->current)
                                                                     : msv_record_payload(handshake->current);
}

void msv_handshake_plan(msv_comm *comm, const int *leader_ranks, int nodes) {
    comm->spans = nodes > 1;
    comm->flat = !comm->spans && (uint32_t)comm->size <= comm->settings.fan_in;
    comm->direct = comm->spans && comm->settings.collectives == MSV_SETTING_MPI;
    comm->carried_from_all = comm->carried_from_one = MSV_RECORD_CAPACITY;
    comm->fetched_ahead = MSV_RECORD_CAPACITY / msv_max_size((size_t)comm->size - 1, 1);
    comm->checked = comm->group.posted = comm->group.round;
    if (!comm->spans)
        return;
    const size_t share = FRAME_SPACE / (size_t)comm->size / sizeof(frame) * sizeof(frame);
    comm->carried_from_all = share > sizeof(frame) ? share - sizeof(frame) : 0;
    msv_leaders_plan(comm->leaders, leader_ranks, nodes, comm->rank, comm->group.round);
}

char *msv_handshake_reserve(msv_comm *comm, msv_handshake *handshake, size_t length) {
    char *place = comm->flat && msv_backlog_has_room(comm, &handshake->late)
                      ? msv_group_reserve(&comm->group, length)
                      : NULL;
    handshake->is_deferred = !place;
    return place ? place : msv_record_place(comm->own_record, length);
}

/* A rank that has failed, or has met one, has a signature that proves nothing. */
void msv_handshake_conflict(msv_handshake *handshake, msv_party other) {
    if (msv_conflict_tolerate(handshake->call, &handshake->agreed, handshake->call->comm->collective_count,
                              &other))
        return;
    handshake->flags |= MSV_RECORD_MISMATCH;
    if (other.name && !(handshake->flags & MSV_RECORD_FAILED))
        msv_conflict_end_job(handshake->call, handshake->own, handshake->call->comm->collective_count,
                             &other);
}

static bool combines(const msv_handshake *handshake) {
    return handshake->reducer && msv_handshake_is_clean(handshake) &&
           !(handshake->flags & MSV_RECORD_NO_DATA);
}

static bool hear(const msv_comm *comm, msv_handshake *handshake, int local) {
    const msv_cell *cell = msv_group_cell(&comm->group, local);
    handshake->late = comm->group.locals[local].rank;
    if (!msv_group_has(&comm->group, cell))
        return false;
    msv_handshake_hear(comm, handshake, local, cell);
    return true;
}

static bool hear_children(msv_comm *comm, msv_handshake *handshake) {
    int children[MSV_NODE_RANKS];
    const int count = handshake->leaves && !handshake->reducer ? 0 : msv_group_children(comm, children);
    for (; handshake->next < count; handshake->next++)
        if (!hear(comm, handshake, children[handshake->next]))
            return false;
    msv_record *own = comm->own_record;
    if (count && combines(handshake)) {
        char *sum = comm->record->data;
        const char *right = msv_cell_payload(msv_group_cell(&comm->group, children[count - 1]));
        for (int i = count - 2; i >= -1; i--, right = sum) {
            const char *left =
                i < 0 ? msv_record_payload(own) : msv_cell_payload(msv_group_cell(&comm->group, children[i]));
            msv_reducer_apply(handshake->reducer, sum, left, right, own->length / handshake->reducer->size);
        }
        memcpy(msv_record_place(own, own->length), sum, own->length);
    }
    return true;
}

/* ---- Between nodes ---- */

static bool is_passed_on(const msv_comm *comm, const msv_handshake *handshake, int local) {
    return handshake->flow != MSV_FLOW_NONE &&
           (handshake->flow != MSV_FLOW_FROM_ROOT || comm->group.locals[local].rank == handshake->own->root);
}

/* The tree has waited for all cells, unless some rank has left. */
static bool frame_node(msv_comm *comm, msv_handshake *handshake) {
    const msv_node_group *group = &comm->group;
    for (; (handshake->flags & MSV_RECORD_LEAVES) && handshake->flow != MSV_FLOW_ALL &&
           handshake->next < group->size;
         handshake->next++)
        if (handshake->next && is_passed_on(comm, handshake, handshake->next) &&
            !hear(comm, handshake, handshake->next))
            return false;
    size_t length = 0;
    for (int local = 0; msv_handshake_is_clean(handshake) && local < group->size; local++) {
        const msv_cell *cell = msv_group_cell(group, local);
        const uint32_t bytes = !is_passed_on(comm, handshake, local) ? 0
                               : local                               ? cell->length
                                                                     : comm->own_record->length;
        if (bytes == 0)
            continue;
        frame *head = (frame *)(void *)(frames_of(comm->record) + length);
        *head = (frame){group->locals[local].rank, bytes};
        msv_copy(head + 1, local ? msv_cell_payload(cell) : msv_record_payload(comm->own_record), bytes);
        length += frame_size(bytes);
    }
    comm->record->length = (uint16_t)length;
    handshake->current = comm->record;
    return true;
}

/* Both ends of a swap put the lower ranks on the left, so they get the same bits. */
static void take_record(const msv_comm *comm, msv_handshake *handshake, msv_hop *hop) {
    msv_record *incoming = &hop->inbox;
    msv_record *current = handshake->current;
    handshake->flags |= incoming->flags;
    if (!msv_signature_merge(&handshake->agreed, &incoming->signature))
        msv_handshake_conflict(handshake, msv_party_on_hop(hop));
    if (hop->kind == MSV_HOP_LEARN) {
        handshake->current = incoming;
    } else if (combines(handshake)) {
        handshake->current = hop->peer < comm->rank ? current : incoming;
        char *right = msv_record_place(handshake->current, current->length);
        msv_reducer_apply(handshake->reducer, right,
                          msv_record_payload(hop->peer < comm->rank ? incoming : current), right,
                          current->length / handshake->reducer->size);
    } else if (!handshake->reducer && msv_handshake_is_clean(handshake)) {
        MSV_ASSERT(current->length + incoming->length <= FRAME_SPACE);
        msv_copy(frames_of(current) + current->length, frames_of(incoming), incoming->length);
        current->length = (uint16_t)(current->length + incoming->length);
    }
}

static bool send_record(msv_comm *comm, const msv_handshake *handshake, const msv_hop *hop) {
    msv_record *record = handshake->current;
    record->signature = handshake->agreed;
    record->flags = handshake->flags;
    if (!msv_handshake_is_clean(handshake))
        record->length = 0;
    const size_t bytes = (size_t)(payload_of(comm, handshake) - (const char *)record) + record->length;
    return msv_leaders_send(&comm->outbox, hop, record, bytes, handshake->call->name,
                            handshake->flags & MSV_RECORD_LEAVES ? &handshake->call->site : NULL);
}

static bool waits_for(const msv_comm *comm, const msv_handshake *handshake, const msv_hop *hop) {
    const msv_flow flow = (msv_flow)handshake->flow;
    if (hop->kind == MSV_HOP_GIVE || !handshake->leaves || (flow == MSV_FLOW_UPWARD && !comm->in_order))
        return hop->kind != MSV_HOP_GIVE;
    return msv_leaders_need(comm->leaders, hop, flow,
                            handshake->own->root < 0 ? 0 : comm->members[handshake->own->root].node);
}

static bool hop_along(msv_comm *comm, msv_handshake *handshake) {
    for (; handshake->next < comm->leaders->hop_count; handshake->next++) {
        msv_hop *hop = &comm->leaders->hops[handshake->next];
        handshake->late = hop->peer;
        if (handshake->stage == MSV_HANDSHAKE_HOP_START &&
            (hop->kind == MSV_HOP_GIVE || hop->kind == MSV_HOP_SWAP) && !send_record(comm, handshake, hop))
            return false;
        handshake->stage = MSV_HANDSHAKE_HOP;
        if (waits_for(comm, handshake, hop)) {
            if (!msv_backlog_check_hop(comm, hop, comm->group.round - 1) ||
                !msv_leaders_receive(&comm->outbox, hop))
                return false;
            take_record(comm, handshake, hop);
        }
        handshake->stage = MSV_HANDSHAKE_HOP_START;
        comm->context->events++;
    }
    return true;
}

/* ---- The stages ---- */

/* The leader's cell has the result; any other, its own part or its subtree's. */
static bool post_cell(msv_comm *comm, msv_handshake *handshake) {
    msv_node_group *group = &comm->group;
    const size_t length = group->size > 1 || !comm->spans ? handshake->current->length : 0;
    char *place = msv_group_reserve(group, length);
    if (!place) {
        const int late = msv_group_find_late(group, group->round - 1);
        handshake->late = late < 0 ? MSV_NOBODY : group->locals[late].rank;
        return false;
    }
    msv_copy(place, payload_of(comm, handshake), length);
    msv_handshake_publish(comm, handshake, handshake->agreed, length);
    return true;
}

static void take_result(msv_comm *comm, msv_handshake *handshake, const char *payload, size_t length) {
    if (handshake->reducer)
        handshake->result = payload;
    else if (comm->spans && msv_handshake_is_clean(handshake))
        for (size_t offset = 0; offset < length;) {
            const frame *head = (const frame *)(const void *)(payload + offset);
            comm->parts[head->rank] =
                (msv_contribution){(const char *)(head + 1), head->bytes, comm->group.round};
            offset += frame_size(head->bytes);
        }
}

static bool hear_result(msv_comm *comm, msv_handshake *handshake) {
    const msv_flow flow = (msv_flow)handshake->flow;
    const bool receives =
        flow == MSV_FLOW_UPWARD ||
        (flow != MSV_FLOW_NONE && (comm->rank == handshake->own->root) == (flow == MSV_FLOW_TO_ROOT));
    if (comm->group.me == 0) {
        take_result(comm, handshake, payload_of(comm, handshake), handshake->current->length);
    } else if (!handshake->leaves || (receives && (comm->spans || handshake->reducer))) {
        if (!hear(comm, handshake, 0))
            return false;
        const msv_cell *cell = msv_group_cell(&comm->group, 0);
        take_result(comm, handshake, msv_cell_payload(cell), cell->length);
    }
    return true;
}

static void enter(msv_comm *comm, msv_handshake *handshake, msv_handshake_stage stage) {
    handshake->stage = (uint8_t)stage;
    handshake->next = 0;
    comm->context->events++;
}

bool msv_handshake_poll_slowly(msv_comm *comm, msv_handshake *handshake) {
    const bool leads_node = comm->spans && comm->group.me == 0;
    switch ((msv_handshake_stage)handshake->stage) {
    case MSV_HANDSHAKE_ROOM:
        if (!msv_backlog_has_room(comm, &handshake->late))
            return false;
        handshake->current = comm->own_record;
        enter(comm, handshake, MSV_HANDSHAKE_CHILDREN);
        __attribute__((fallthrough));
    case MSV_HANDSHAKE_CHILDREN:
        if (!comm->flat && comm->group.size > 1 && !hear_children(comm, handshake))
            return false;
        enter(comm, handshake, MSV_HANDSHAKE_NODE);
        __attribute__((fallthrough));
    case MSV_HANDSHAKE_NODE:
        if (leads_node && !handshake->reducer && !frame_node(comm, handshake))
            return false;
        enter(comm, handshake, MSV_HANDSHAKE_HOP_START);
        __attribute__((fallthrough));
    case MSV_HANDSHAKE_HOP_START:
    case MSV_HANDSHAKE_HOP:
        if (leads_node && !hop_along(comm, handshake))
            return false;
        enter(comm, handshake, MSV_HANDSHAKE_POST);
        __attribute__((fallthrough));
    case MSV_HANDSHAKE_POST:
        if (!post_cell(comm, handshake))
            return false;
        enter(comm, handshake, comm->flat ? MSV_HANDSHAKE_FLAT : MSV_HANDSHAKE_RESULT);
        if (comm->flat) {
            msv_handshake_aim(comm, handshake, handshake->leaves ? (msv_flow)handshake->flow : MSV_FLOW_ALL);
            return msv_handshake_poll_flat(comm, handshake);
        }
        __attribute__((fallthrough));
    case MSV_HANDSHAKE_RESULT: {
        if (!hear_result(comm, handshake))
            return false;
        const bool reads_cells = !comm->spans && !handshake->reducer &&
                                 (handshake->flags & MSV_RECORD_LEAVES) && handshake->flow != MSV_FLOW_ALL &&
                                 msv_handshake_is_clean(handshake);
        enter(comm, handshake, MSV_HANDSHAKE_SOURCES);
        msv_handshake_aim(comm, handshake, reads_cells ? (msv_flow)handshake->flow : MSV_FLOW_NONE);
    }
        __attribute__((fallthrough));
    case MSV_HANDSHAKE_SOURCES:
        if (!msv_handshake_hear_range(comm, handshake))
            return false;
        msv_handshake_end(comm, handshake, !handshake->leaves);
        return true;
    default:
        return true;
    }
}

static void give_edge(const msv_comm *comm, int rank, msv_edge_visitor *visit, void *state) {
    const bool is_local = rank >= 0 && comm->members[rank].ring;
    visit(state, &(msv_edge){is_local ? MSV_EDGE_JOINING : MSV_EDGE_NODES, comm, rank, 0, true, NULL});
}

/* Where all data flows to all, every absent rank holds this one up. Otherwise only those that it waits for
 * now are sure to. */
void msv_handshake_list_edges(const msv_comm *comm, const msv_handshake *handshake, msv_edge_visitor *visit,
                              void *state) {
    const msv_node_group *group = &comm->group;
    const msv_handshake_stage stage = (msv_handshake_stage)handshake->stage;
    const bool has_range = stage == MSV_HANDSHAKE_FLAT || stage == MSV_HANDSHAKE_SOURCES;
    const bool needs_all = !has_range && handshake->flow == MSV_FLOW_ALL;
    bool has_absentees = false;
    for (int local = has_range ? handshake->next : 0; local < (has_range   ? handshake->end
                                                               : needs_all ? group->size
                                                                           : 0);
         local++) {
        if (local == group->me || msv_group_has(group, msv_group_cell(group, local)))
            continue;
        has_absentees = has_absentees || local != 0;
        give_edge(comm, group->locals[local].rank, visit, state);
    }
    if (has_range || stage == MSV_HANDSHAKE_OVER)
        return;
    if (!needs_all && handshake->late != MSV_NOBODY)
        give_edge(comm, handshake->late, visit, state);
    else if (comm->spans && !has_absentees)
        give_edge(comm, stage == MSV_HANDSHAKE_HOP ? handshake->late : MSV_NOBODY, visit, state);
}
