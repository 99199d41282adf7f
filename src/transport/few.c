/* Piece by piece, each rank collects and combines a part, and then shares it. A root takes all. */
#include "transport/few.h"

#include "base/compiler.h"

enum { PART_BYTES = 256 << 10 };

/* The most elements in a part. */
static size_t part_count(const msv_few *few) {
    const size_t owners = few->root < 0 ? (size_t)few->net->size : 1;
    const size_t fitting = msv_min_size(PART_BYTES, few->max_piece) / few->reducer->size;
    return msv_min_size(msv_max_size(fitting, 1), (few->count + owners - 1) / owners);
}

static size_t room_for_a_part(const msv_few *few) {
    return msv_round_up(part_count(few) * few->reducer->size, MSV_LINE);
}

size_t msv_few_room(const msv_few *few) {
    return few->root < 0 || few->root == few->net->rank ? (size_t)few->net->size * room_for_a_part(few) : 0;
}

/* In bytes. That of the rank after the last is where the piece ends. */
static size_t part_start(const msv_few *few, int rank) {
    const size_t before = few->root < 0 ? (size_t)rank : rank > few->root;
    return msv_min_size(few->done + before * part_count(few), few->count) * few->reducer->size;
}

static size_t part_bytes(const msv_few *few, int rank) {
    return part_start(few, rank + 1) - part_start(few, rank);
}

static char *room_of(const msv_few *few, int rank) {
    return few->room + (size_t)rank * room_for_a_part(few);
}

static void exchange(msv_few *few) {
    const bool collects = few->phase == MSV_FEW_COLLECTING;
    const int me = few->net->rank;
    for (int peer = 0; peer < few->net->size; peer++) {
        const int taken = collects ? me : peer;
        if (peer != me && part_bytes(few, taken))
            msv_net_receive(few->net, peer, MSV_NET_FIRST_BODY,
                            collects ? room_of(few, peer) : few->out + part_start(few, peer),
                            part_bytes(few, taken), &few->receives[peer]);
    }
    for (int shift = 1; shift < few->net->size; shift++) {
        const int peer = (me + shift) % few->net->size;
        const int given = collects ? peer : me;
        if (part_bytes(few, given))
            msv_net_send(few->net, peer, MSV_NET_FIRST_BODY,
                         (collects ? few->in : few->out) + part_start(few, given), part_bytes(few, given),
                         &few->sends[peer]);
    }
}

static void combine(const msv_few *few) {
    const int me = few->net->rank;
    const int last = few->net->size - 1;
    const size_t bytes = part_bytes(few, me);
    if (!bytes)
        return;
    const char *own = few->in + part_start(few, me);
    char *total = room_of(few, last);
    const char *right = me == last ? own : total;
    for (int rank = last - 1; rank >= 0; rank--, right = total)
        msv_reducer_apply(few->reducer, total, rank == me ? own : room_of(few, rank), right,
                          bytes / few->reducer->size);
    memcpy(few->out + part_start(few, me), total, bytes);
}

bool msv_few_step(msv_few *few) {
    while (few->done < few->count) {
        for (int peer = 0; peer < few->net->size; peer++)
            if (!msv_net_done(&few->receives[peer]) || !msv_net_done(&few->sends[peer]))
                return false;
        if (few->phase == MSV_FEW_COLLECTING)
            combine(few);
        if (few->phase == MSV_FEW_IDLE || (few->phase == MSV_FEW_COLLECTING && few->root < 0)) {
            few->phase = few->phase == MSV_FEW_IDLE ? MSV_FEW_COLLECTING : MSV_FEW_SHARING;
            exchange(few);
        } else {
            few->done = part_start(few, few->net->size) / few->reducer->size;
            few->phase = MSV_FEW_IDLE;
        }
    }
    return true;
}
