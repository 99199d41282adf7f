/* What a process tells the others on its node about a long wait. Only its owner writes it. */
#ifndef MSV_TRANSPORT_NODE_WAIT_STATE_H
#define MSV_TRANSPORT_NODE_WAIT_STATE_H

#include "base/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { MSV_STALL_PEERS = 256, MSV_STALL_SLOTS = 320, MSV_STALL_TEXT = 512 };

/* A set of indices into a stall's `peers`. */
typedef struct msv_peer_set {
    uint64_t bits[MSV_STALL_PEERS / 64];
} msv_peer_set;

static inline void msv_peer_set_add(msv_peer_set *set, size_t index) {
    set->bits[index / 64] |= (uint64_t)1 << index % 64;
}

static inline bool msv_peer_set_has(const msv_peer_set *set, size_t index) {
    return set->bits[index / 64] >> index % 64 & 1;
}

/* The ranks that must leave their own waits before this one can end. */
typedef struct msv_holders {
    msv_peer_set all;    /* each of these must */
    msv_peer_set one_of; /* and one of these, if `has_choice` */
    bool has_choice;
} msv_holders;

/* A stretch of one blocking wait in which nothing has moved. */
typedef struct msv_stall {
    uint64_t number; /* from 1, and never used again by this process */
    /* A bit for each communicator on which it has started a collective. */
    uint64_t busy_slots[MSV_STALL_SLOTS / 64];
    uint32_t peer_count;
    int32_t job_rank;
    msv_holders holders;
    char text[MSV_STALL_TEXT];
    /* The stall that each peer was in before this process last polled and found nothing; or 0. */
    struct msv_stall_peer {
        uint64_t identity, number;
    } peers[MSV_STALL_PEERS];
} msv_stall;

static inline bool msv_slots_have(const uint64_t *slots, int slot) {
    return slots[slot / 64] >> slot % 64 & 1;
}

typedef struct msv_wait_state {
    _Alignas(MSV_LINE_PAIR) _Atomic uint64_t waited_at; /* the latest time in a long wait, in milliseconds */
    _Atomic uint64_t version;                           /* odd while the stall is being written */
    _Atomic uint64_t stall[sizeof(msv_stall) / sizeof(uint64_t)];
} msv_wait_state;

/* Whether the process is in a long wait, or keeps testing. */
bool msv_wait_state_is_recent(const msv_wait_state *wait_state);

void msv_wait_state_post(msv_wait_state *wait_state, const msv_stall *stall);
/* Copies the latest stall, which may be over by now. Gives false if there is none, or it is being written. */
bool msv_wait_state_read(const msv_wait_state *wait_state, msv_stall *stall);

#endif
