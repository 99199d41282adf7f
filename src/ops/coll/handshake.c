/* The handshake where ranks are many, or on several nodes. */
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

static size_t used_bytes(const msv_handshake *handshake, const msv_record *record) {
    return handshake->reducer ? msv_record_size(record) : offsetof(msv_record, inline_data) + record->length;
}

static void add_hop(msv_comm *comm, msv_hop_kind kind, int peer) {
    comm->hops[comm->hop_count++] = (msv_hop){kind, peer};
}

/* Recursive doubling. Nodes beyond a power of two first pair up with a neighbour, which keeps rank order. */
static void plan_hops(msv_comm *comm, const int *first_ranks, int nodes, int me) {
    int power = 1;
    while (power <= nodes / 2)
        power *= 2;
    const int paired = nodes - power;
    if (me < 2 * paired && me % 2 == 0) {
        add_hop(comm, MSV_HOP_GIVE, first_ranks[me + 1]);
        add_hop(comm, MSV_HOP_LEARN, first_ranks[me + 1]);
        return;
    }
    if (me < 2 * paired)
        add_hop(comm, MSV_HOP_TAKE, first_ranks[me - 1]);
    const int place = me < 2 * paired ? me / 2 : me - paired;
    for (int distance = 1; distance < power; distance *= 2) {
        const int other = place ^ distance;
        add_hop(comm, MSV_HOP_SWAP, first_ranks[other < paired ? 2 * other + 1 : other + paired]);
    }
    if (me < 2 * paired)
        add_hop(comm, MSV_HOP_GIVE, first_ranks[me - 1]);
}

size_t msv_handshake_most_hops(int ranks) {
    size_t hops = 2;
    for (; ranks > 1; ranks /= 2)
        hops++;
    return hops;
}

void msv_handshake_plan(msv_comm *comm, const int *first_ranks, int nodes) {
    comm->spans = nodes > 1;
    comm->flat = !comm->spans && (uint32_t)comm->size <= comm->settings.fan_in;
    comm->direct = comm->spans && comm->settings.collectives == MSV_SETTING_MPI;
    comm->carried_from_all = comm->carried_from_one = MSV_RECORD_CAPACITY;
    comm->fetched_ahead = MSV_RECORD_CAPACITY / msv_max_size((size_t)comm->size - 1, 1);
    if (!comm->spans)
        return;
    const size_t share = FRAME_SPACE / (size_t)comm->size / sizeof(frame) * sizeof(frame);
    comm->carried_from_all = share > sizeof(frame) ? share - sizeof(frame) : 0;
    for (int node = 0; node < nodes; node++)
        if (first_ranks[node] == comm->rank)
            plan_hops(comm, first_ranks, nodes, node);
}

/* In rank order, each with a run of consecutive local ranks below it. */
static int list_children(const msv_comm *comm, int *children) {
    const msv_node_group *group = &comm->group;
    const int fan = (int)comm->settings.fan_in;
    int count = 0;
    for (int stride = 1; stride < group->size && group->me % (stride * fan) == 0; stride *= fan)
        for (int child = group->me + stride; child < group->size && child < group->me + stride * fan;
             child += stride)
            children[count++] = child;
    return count;
}

static bool combines(const msv_handshake *handshake) {
    return handshake->reducer && msv_handshake_is_clean(handshake) &&
           !(handshake->flags & MSV_RECORD_NO_DATA);
}

static bool hear_children(msv_comm *comm, msv_handshake *handshake) {
    int children[MSV_NODE_RANKS];
    const int count = list_children(comm, children);
    for (; handshake->next < count; handshake->next++) {
        const msv_record *cell = msv_group_cell(&comm->group, children[handshake->next]);
        if (!msv_group_has(&comm->group, cell))
            return false;
        msv_handshake_hear(handshake, cell);
    }
    msv_record *own = handshake->cell;
    if (count && combines(handshake)) {
        char *sum = comm->record->data;
        const char *right = msv_record_payload(msv_group_cell(&comm->group, children[count - 1]));
        for (int i = count - 2; i >= -1; i--, right = sum) {
            const msv_record *left = i < 0 ? own : msv_group_cell(&comm->group, children[i]);
            msv_reducer_apply(handshake->reducer, sum, msv_record_payload(left), right,
                              own->length / handshake->reducer->size);
        }
        memcpy(msv_record_place(own, own->length), sum, own->length);
    }
    return true;
}

static void stamp(const msv_handshake *handshake, msv_record *record) {
    record->signature = handshake->agreed;
    record->flags = handshake->flags;
    if (!msv_handshake_is_clean(handshake))
        record->length = 0;
}

static void frame_node(const msv_comm *comm, msv_record *record) {
    size_t length = 0;
    for (int local = 0; local < comm->group.size; local++) {
        const msv_record *cell = msv_group_cell(&comm->group, local);
        if (cell->length == 0)
            continue;
        frame *head = (frame *)(void *)(frames_of(record) + length);
        *head = (frame){comm->group.locals[local].rank, cell->length};
        msv_copy(head + 1, msv_record_payload(cell), cell->length);
        length += frame_size(cell->length);
    }
    record->length = (uint16_t)length;
}

static void start_round(msv_comm *comm, msv_handshake *handshake) {
    handshake->current = handshake->reducer ? handshake->cell : comm->record;
    if (!handshake->reducer && msv_handshake_is_clean(handshake))
        frame_node(comm, handshake->current);

    handshake->next = 0;
}

static void swap_records(msv_handshake *handshake) {
    msv_record *current = handshake->current;
    handshake->current = handshake->incoming;
    handshake->incoming = current;
}

/* Both ends of a swap put the lower ranks on the left, so they get the same bits. */
static void merge_incoming(msv_handshake *handshake, bool from_below) {
    msv_handshake_hear(handshake, handshake->incoming);
    if (combines(handshake)) {
        if (!from_below)
            swap_records(handshake);
        const size_t length = handshake->current->length;
        char *right = msv_record_place(handshake->current, length);
        msv_reducer_apply(handshake->reducer, right, msv_record_payload(handshake->incoming), right,
                          length / handshake->reducer->size);
    } else if (!handshake->reducer && msv_handshake_is_clean(handshake)) {
        msv_record *current = handshake->current;
        msv_copy(frames_of(current) + current->length, frames_of(handshake->incoming),
                 handshake->incoming->length);
        current->length = (uint16_t)(current->length + handshake->incoming->length);
    }
}

static bool start_hop(msv_comm *comm, msv_handshake *handshake, msv_hop hop) {
    if (hop.kind == MSV_HOP_GIVE || hop.kind == MSV_HOP_SWAP) {
        stamp(handshake, handshake->current);
        if (!msv_leaders_send(comm->leaders, &comm->net, hop.peer, handshake->current,
                              used_bytes(handshake, handshake->current)))
            return false;
    }
    if (hop.kind != MSV_HOP_GIVE)
        msv_leaders_expect(comm->leaders, &comm->net, hop.peer, &comm->leaders->inboxes[handshake->next]);
    return true;
}

static bool hop_along(msv_comm *comm, msv_handshake *handshake) {
    for (; handshake->next < comm->hop_count; handshake->next++) {
        const msv_hop hop = comm->hops[handshake->next];
        if (handshake->stage == MSV_HANDSHAKE_HOP_START && !start_hop(comm, handshake, hop))
            return false;
        handshake->stage = MSV_HANDSHAKE_HOP;
        msv_hop_inbox *inbox = &comm->leaders->inboxes[handshake->next];
        if (!msv_net_done(&inbox->arrival.request))
            return false;
        handshake->incoming = &inbox->record;
        if (hop.kind == MSV_HOP_LEARN) {
            msv_handshake_hear(handshake, handshake->incoming);
            swap_records(handshake);
        } else if (hop.kind != MSV_HOP_GIVE) {
            merge_incoming(handshake, hop.peer < comm->rank);
        }
        handshake->stage = MSV_HANDSHAKE_HOP_START;
        comm->context->events++;
    }
    return true;
}

static bool conclude(msv_comm *comm, msv_handshake *handshake, msv_record *result) {
    handshake->stage = MSV_HANDSHAKE_OVER;
    if (handshake->reducer)
        handshake->result = result;
    else if (comm->spans && msv_handshake_is_clean(handshake))
        for (size_t offset = 0; offset < result->length;) {
            const frame *head = (const frame *)(const void *)(frames_of(result) + offset);
            comm->parts[head->rank] =
                (msv_contribution){(const char *)(head + 1), head->bytes, comm->group.round};
            offset += frame_size(head->bytes);
        }
    return true;
}

/* The node's first rank tells the others through its own cell. */
static bool announce_result(msv_comm *comm, msv_handshake *handshake, msv_record *result) {
    stamp(handshake, result);
    if (result != handshake->cell && comm->group.size > 1)
        msv_record_copy(handshake->cell, result, used_bytes(handshake, result));
    msv_group_post(&comm->group, handshake->cell);
    return conclude(comm, handshake, result);
}

bool msv_handshake_climb(msv_comm *comm, msv_handshake *handshake) {
    const msv_node_group *group = &comm->group;
    if (handshake->stage == MSV_HANDSHAKE_CHILDREN) {
        if (group->size > 1 && !hear_children(comm, handshake))
            return false;
        comm->context->events++;
        if (group->me != 0) {
            stamp(handshake, handshake->cell);
            msv_group_post(group, handshake->cell);
            handshake->stage = MSV_HANDSHAKE_RESULT;
        } else if (comm->spans) {
            start_round(comm, handshake);
            handshake->stage = MSV_HANDSHAKE_HOP_START;
        } else {
            return announce_result(comm, handshake, handshake->cell);
        }
    }
    if (handshake->stage == MSV_HANDSHAKE_RESULT) {
        msv_record *result = msv_group_cell(group, 0);
        if (!msv_group_has(group, result))
            return false;
        msv_handshake_hear(handshake, result);
        return conclude(comm, handshake, result);
    }
    return handshake->stage == MSV_HANDSHAKE_OVER ||
           (hop_along(comm, handshake) && announce_result(comm, handshake, handshake->current));
}

void msv_handshake_list_edges(const msv_comm *comm, const msv_handshake *handshake, msv_edge_visitor *visit,
                              void *state) {
    const msv_node_group *group = &comm->group;
    bool has_absentees = false;
    for (int local = 0; local < group->size; local++) {
        if (local == group->me || msv_group_has(group, msv_group_cell(group, local)))
            continue;
        has_absentees = has_absentees || local != 0;
        visit(state, &(msv_edge){MSV_EDGE_JOINING, comm, group->locals[local].rank, 0, true, NULL});
    }
    const int heard = handshake->stage == MSV_HANDSHAKE_HOP ? comm->hops[handshake->next].peer : MSV_NOBODY;
    if (comm->spans && !has_absentees)
        visit(state, &(msv_edge){MSV_EDGE_NODES, comm, heard, 0, true, NULL});
}
