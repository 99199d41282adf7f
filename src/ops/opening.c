/* The opening step where ranks are many, or on several nodes. */
#include "ops/opening.h"

#include "data/copy.h"

/* Between nodes, data that is not combined travels as frames, which start in the record's first line. */
typedef struct frame {
    _Alignas(16) int32_t rank;
    uint32_t bytes;
} frame;

enum { FRAME_SPACE = MSV_RECORD_INLINE + MSV_RECORD_CAPACITY };

static char *frames_of(msv_record *record) {
    return (char *)record + offsetof(msv_record, brief);
}

static size_t frame_size(size_t bytes) {
    return sizeof(frame) + msv_round_up(bytes, sizeof(frame));
}

static size_t used_bytes(const msv_opening *opening, const msv_record *record) {
    return opening->reducer ? msv_record_size(record) : offsetof(msv_record, brief) + record->length;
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

size_t msv_opening_most_hops(int ranks) {
    size_t hops = 2;
    for (; ranks > 1; ranks /= 2)
        hops++;
    return hops;
}

void msv_opening_plan(msv_comm *comm, const int *first_ranks, int nodes) {
    comm->spans = nodes > 1;
    comm->flat = !comm->spans && (uint32_t)comm->size <= comm->settings.fan_in;
    comm->direct = comm->spans && comm->settings.collectives == MSV_SETTING_MPI;
    comm->carried_from_all = comm->carried_from_one = MSV_RECORD_CAPACITY;
    comm->fetched_ahead = MSV_RECORD_CAPACITY / msv_greatest((size_t)comm->size - 1, 1);
    if (!comm->spans)
        return;
    const size_t share = FRAME_SPACE / (size_t)comm->size / sizeof(frame) * sizeof(frame);
    comm->carried_from_all = share > sizeof(frame) ? share - sizeof(frame) : 0;
    for (int node = 0; node < nodes; node++)
        if (first_ranks[node] == comm->rank)
            plan_hops(comm, first_ranks, nodes, node);
}

/* In rank order, each with a run of consecutive seats below it. */
static int list_children(const msv_comm *comm, int *children) {
    const msv_board *board = &comm->board;
    const int fan = (int)comm->settings.fan_in;
    int count = 0;
    for (int stride = 1; stride < board->size && board->me % (stride * fan) == 0; stride *= fan)
        for (int child = board->me + stride; child < board->size && child < board->me + stride * fan;
             child += stride)
            children[count++] = child;
    return count;
}

static bool combines(const msv_opening *opening) {
    return opening->reducer && msv_opening_is_clean(opening) && !(opening->flags & MSV_RECORD_NO_DATA);
}

static bool hear_children(msv_comm *comm, msv_opening *opening) {
    int children[MSV_NODE_RANKS];
    const int count = list_children(comm, children);
    for (; opening->next < count; opening->next++) {
        const msv_record *cell = msv_board_cell(&comm->board, children[opening->next]);
        if (!msv_board_has(&comm->board, cell))
            return false;
        msv_opening_hear(opening, cell);
    }
    msv_record *own = opening->cell;
    if (count && combines(opening)) {
        char *sum = comm->record->data;
        const char *right = msv_record_payload(msv_board_cell(&comm->board, children[count - 1]));
        for (int i = count - 2; i >= -1; i--, right = sum) {
            const msv_record *left = i < 0 ? own : msv_board_cell(&comm->board, children[i]);
            msv_reducer_apply(opening->reducer, sum, msv_record_payload(left), right,
                              own->length / opening->reducer->size);
        }
        memcpy(msv_record_place(own, own->length), sum, own->length);
    }
    return true;
}

static void stamp(const msv_opening *opening, msv_record *record) {
    record->signature = opening->agreed;
    record->flags = opening->flags;
    if (!msv_opening_is_clean(opening))
        record->length = 0;
}

static void frame_node(const msv_comm *comm, msv_record *record) {
    size_t length = 0;
    for (int seat = 0; seat < comm->board.size; seat++) {
        const msv_record *cell = msv_board_cell(&comm->board, seat);
        if (cell->length == 0)
            continue;
        frame *head = (frame *)(void *)(frames_of(record) + length);
        *head = (frame){comm->board.seats[seat].rank, cell->length};
        msv_copy(head + 1, msv_record_payload(cell), cell->length);
        length += frame_size(cell->length);
    }
    record->length = (uint16_t)length;
}

static void start_round(msv_comm *comm, msv_opening *opening) {
    opening->current = opening->reducer ? opening->cell : comm->record;
    if (!opening->reducer && msv_opening_is_clean(opening))
        frame_node(comm, opening->current);

    opening->next = 0;
}

static void swap_records(msv_opening *opening) {
    msv_record *current = opening->current;
    opening->current = opening->incoming;
    opening->incoming = current;
}

/* Both ends of a swap put the lower ranks on the left, so they get the same bits. */
static void merge_incoming(msv_opening *opening, bool from_below) {
    msv_opening_hear(opening, opening->incoming);
    if (combines(opening)) {
        if (!from_below)
            swap_records(opening);
        const size_t length = opening->current->length;
        char *right = msv_record_place(opening->current, length);
        msv_reducer_apply(opening->reducer, right, msv_record_payload(opening->incoming), right,
                          length / opening->reducer->size);
    } else if (!opening->reducer && msv_opening_is_clean(opening)) {
        msv_record *current = opening->current;
        msv_copy(frames_of(current) + current->length, frames_of(opening->incoming),
                 opening->incoming->length);
        current->length = (uint16_t)(current->length + opening->incoming->length);
    }
}

static bool start_hop(msv_comm *comm, msv_opening *opening, msv_hop hop) {
    if (hop.kind == MSV_HOP_GIVE || hop.kind == MSV_HOP_SWAP) {
        stamp(opening, opening->current);
        if (!msv_courier_send(comm->courier, &comm->net, hop.peer, opening->current,
                              used_bytes(opening, opening->current)))
            return false;
    }
    if (hop.kind != MSV_HOP_GIVE)
        msv_courier_expect(comm->courier, &comm->net, hop.peer, &comm->courier->stops[opening->next]);
    return true;
}

static bool hop_along(msv_comm *comm, msv_opening *opening) {
    for (; opening->next < comm->hop_count; opening->next++) {
        const msv_hop hop = comm->hops[opening->next];
        if (opening->stage == MSV_OPENING_HOP_START && !start_hop(comm, opening, hop))
            return false;
        opening->stage = MSV_OPENING_HOP;
        msv_stop *stop = &comm->courier->stops[opening->next];
        if (!msv_net_done(&stop->arrival.request))
            return false;
        opening->incoming = &stop->record;
        if (hop.kind == MSV_HOP_LEARN) {
            msv_opening_hear(opening, opening->incoming);
            swap_records(opening);
        } else if (hop.kind != MSV_HOP_GIVE) {
            merge_incoming(opening, hop.peer < comm->rank);
        }
        opening->stage = MSV_OPENING_HOP_START;
        comm->context->events++;
    }
    return true;
}

static bool conclude(msv_comm *comm, msv_opening *opening, msv_record *result) {
    opening->stage = MSV_OPENING_OVER;
    if (opening->reducer)
        opening->result = result;
    else if (comm->spans && msv_opening_is_clean(opening))
        for (size_t offset = 0; offset < result->length;) {
            const frame *head = (const frame *)(const void *)(frames_of(result) + offset);
            comm->parts[head->rank] =
                (msv_contribution){(const char *)(head + 1), head->bytes, comm->board.round};
            offset += frame_size(head->bytes);
        }
    return true;
}

/* The node's first rank tells the others through its own cell. */
static bool announce_result(msv_comm *comm, msv_opening *opening, msv_record *result) {
    stamp(opening, result);
    if (result != opening->cell && comm->board.size > 1)
        msv_record_copy(opening->cell, result, used_bytes(opening, result));
    msv_board_post(&comm->board, opening->cell);
    return conclude(comm, opening, result);
}

bool msv_opening_climb(msv_comm *comm, msv_opening *opening) {
    const msv_board *board = &comm->board;
    if (opening->stage == MSV_OPENING_CHILDREN) {
        if (board->size > 1 && !hear_children(comm, opening))
            return false;
        comm->context->events++;
        if (board->me != 0) {
            stamp(opening, opening->cell);
            msv_board_post(board, opening->cell);
            opening->stage = MSV_OPENING_RESULT;
        } else if (comm->spans) {
            start_round(comm, opening);
            opening->stage = MSV_OPENING_HOP_START;
        } else {
            return announce_result(comm, opening, opening->cell);
        }
    }
    if (opening->stage == MSV_OPENING_RESULT) {
        msv_record *result = msv_board_cell(board, 0);
        if (!msv_board_has(board, result))
            return false;
        msv_opening_hear(opening, result);
        return conclude(comm, opening, result);
    }
    return opening->stage == MSV_OPENING_OVER ||
           (hop_along(comm, opening) && announce_result(comm, opening, opening->current));
}
