/* The handshake where ranks are many, on several nodes, or far apart in time. */
#include "ops/handshake/handshake.h"

#include "data/pack/copy.h"
#include "ops/handshake/hops.h"

void msv_handshake_plan(msv_comm *comm, const int *leader_ranks, int nodes, int largest_node) {
    comm->spans = nodes > 1;
    comm->flat = !comm->spans && (uint32_t)comm->size <= comm->settings.fan_in;
    comm->direct = comm->spans && comm->settings.collectives == MSV_SETTING_MPI;
    comm->carried_from_all = comm->carried_from_one = MSV_RECORD_CAPACITY;
    comm->carried_by_scatter = comm->carried_by_alltoall = MSV_RECORD_CAPACITY;
    comm->fetched_ahead = MSV_RECORD_CAPACITY / msv_max_size((size_t)comm->size - 1, 1);
    comm->checked = comm->group.posted = comm->group.round;
    if (!comm->spans)
        return;
    msv_leaders_plan(comm->leaders, leader_ranks, nodes, comm->rank, comm->group.round);
    msv_hops_plan(comm, largest_node);
}

char *msv_handshake_reserve(msv_comm *comm, msv_handshake *handshake, size_t length) {
    char *place = comm->flat && msv_backlog_has_room(comm, &handshake->late)
                      ? msv_group_reserve(&comm->group, length)
                      : NULL;
    handshake->is_deferred = !place;
    handshake->is_framed = false;
    handshake->first = 0;
    handshake->payload = comm->spans && comm->group.me == 0 ? comm->leaders->room : comm->own_payload;
    return place ? place : handshake->payload;
}

static bool hear_children(msv_comm *comm, msv_handshake *handshake) {
    int children[MSV_NODE_RANKS];
    const bool is_combined = handshake->reducer && handshake->flow != MSV_FLOW_UPWARD;
    const int count = handshake->leaves && !is_combined ? 0 : msv_group_children(comm, children);
    for (; handshake->next < count; handshake->next++)
        if (!msv_handshake_hear_if_posted(comm, handshake, children[handshake->next]))
            return false;
    if (count && is_combined && msv_handshake_combines(handshake)) {
        char *sum = comm->spare_payload;
        const char *right = msv_cell_payload(msv_group_cell(&comm->group, children[count - 1]));
        for (int i = count - 2; i >= -1; i--, right = sum) {
            const char *left =
                i < 0 ? handshake->payload : msv_cell_payload(msv_group_cell(&comm->group, children[i]));
            msv_reducer_apply(handshake->reducer, sum, left, right,
                              handshake->length / handshake->reducer->size);
        }
        memcpy(handshake->payload, sum, handshake->length);
    }
    return true;
}

/* The leader's cell has the result; any other, its own part or its subtree's. */
static bool post_cell(msv_comm *comm, msv_handshake *handshake) {
    msv_node_group *group = &comm->group;
    const size_t length = group->size > 1 || !comm->spans ? handshake->length : 0;
    char *place = msv_group_reserve(group, length);
    if (!place) {
        const int late = msv_group_find_late(group, group->round - 1);
        handshake->late = late < 0 ? MSV_NOBODY : group->locals[late].rank;
        return false;
    }
    msv_copy(place, handshake->payload, length);
    msv_handshake_publish(comm, handshake, handshake->agreed, length);
    return true;
}

static void take_result(msv_comm *comm, msv_handshake *handshake, const char *payload, size_t length) {
    if (handshake->reducer && handshake->flow != MSV_FLOW_UPWARD)
        handshake->result = payload;
    else if (comm->spans && msv_handshake_is_clean(handshake))
        msv_hops_find_parts(comm, handshake, payload, length);
}

/* A result that all ranks wait for comes down a tree, so that few poll each line. A rank that waits for long
 * looks at the leader's cell itself: the rank above it may be away, or in another call. */
static const msv_cell *find_result(const msv_comm *comm, msv_handshake *handshake) {
    enum { PATIENCE = 1024, PATIENCE_IN_A_CROWD = 4 };
    const msv_node_group *group = &comm->group;
    const int above = (group->me - 1) / group->fan_in;
    const msv_cell *relayed = &group->locals[above].slot->relayed;
    handshake->late = group->locals[0].rank;
    if (above && handshake->flow == MSV_FLOW_ALL && !(handshake->flags & MSV_RECORD_POLLS)) {
        if (msv_group_has(group, relayed))
            return relayed->length <= MSV_RECORD_INLINE ? relayed : msv_group_cell(group, 0);
        if (handshake->next < (comm->quick_polls ? PATIENCE : PATIENCE_IN_A_CROWD) &&
            !MSV_HINT(comm->context->doorbell->asleep)) {
            handshake->next++;
            return NULL;
        }
    }
    return msv_group_has(group, msv_group_cell(group, 0)) ? msv_group_cell(group, 0) : NULL;
}

/* All ranks have posted this round, so none still reads the copy of an earlier one. */
static void relay(const msv_node_group *group, const msv_cell *result) {
    if (group->me * group->fan_in + 1 >= group->size || (result->flags & MSV_RECORD_LEAVES))
        return;
    msv_cell *copy = &group->own->relayed;
    copy->flags = result->flags;
    copy->length = result->length;
    copy->signature = result->signature;
    if (result->length <= MSV_RECORD_INLINE)
        msv_copy(copy->inline_data, result->inline_data, result->length);
    atomic_store_explicit(&copy->round, group->round, memory_order_release);
}

static bool hear_result(msv_comm *comm, msv_handshake *handshake) {
    const msv_flow flow = (msv_flow)handshake->flow;
    const bool receives =
        flow == MSV_FLOW_UPWARD ||
        (flow != MSV_FLOW_NONE && (comm->rank == handshake->own->root) == (flow == MSV_FLOW_TO_ROOT));
    if (comm->group.me == 0) {
        take_result(comm, handshake, handshake->payload, handshake->length);
    } else if (!handshake->leaves || (receives && (comm->spans || handshake->reducer))) {
        const msv_cell *cell = find_result(comm, handshake);
        if (!cell)
            return false;
        relay(&comm->group, cell);
        msv_handshake_hear(comm, handshake, 0, cell);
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
        enter(comm, handshake, MSV_HANDSHAKE_CHILDREN);
        __attribute__((fallthrough));
    case MSV_HANDSHAKE_CHILDREN:
        if (!comm->flat && comm->group.size > 1 && !hear_children(comm, handshake))
            return false;
        enter(comm, handshake, MSV_HANDSHAKE_NODE);
        __attribute__((fallthrough));
    case MSV_HANDSHAKE_NODE:
        if (leads_node && !msv_hops_collect(comm, handshake))
            return false;
        enter(comm, handshake, MSV_HANDSHAKE_HOP_START);
        __attribute__((fallthrough));
    case MSV_HANDSHAKE_HOP_START:
    case MSV_HANDSHAKE_HOP:
        if (leads_node && !msv_hops_exchange(comm, handshake))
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

/* In a tree, each rank wakes those next to it, so that not all look at all. */
static bool list_neighbours(const msv_comm *comm, msv_handshake_stage stage, msv_edge_visitor *visit,
                            void *state) {
    const msv_node_group *group = &comm->group;
    int locals[MSV_NODE_RANKS] = {0};
    const int count = stage == MSV_HANDSHAKE_CHILDREN ? msv_group_children(comm, locals) : 1;
    if (stage != MSV_HANDSHAKE_CHILDREN && stage != MSV_HANDSHAKE_RESULT)
        return false;
    for (int i = 0; i < count; i++)
        if (stage == MSV_HANDSHAKE_RESULT || !msv_group_has(group, msv_group_cell(group, locals[i])))
            give_edge(comm, group->locals[locals[i]].rank, visit, state);
    return true;
}

/* Where all data flows to all, every absent rank holds this one up. Otherwise only those that it waits for
 * now are sure to. */
void msv_handshake_list_edges(const msv_comm *comm, const msv_handshake *handshake, msv_edge_visitor *visit,
                              void *state) {
    const msv_node_group *group = &comm->group;
    const msv_handshake_stage stage = (msv_handshake_stage)handshake->stage;
    const bool has_range = stage == MSV_HANDSHAKE_FLAT || stage == MSV_HANDSHAKE_SOURCES;
    const bool needs_all = !has_range && handshake->flow == MSV_FLOW_ALL;
    if (needs_all && comm->context->is_ringing && group->size > group->fan_in &&
        list_neighbours(comm, stage, visit, state))
        return;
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
