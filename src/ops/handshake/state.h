/* A handshake's state, and how it takes in another rank's record. */
#ifndef MSV_OPS_HANDSHAKE_STATE_H
#define MSV_OPS_HANDSHAKE_STATE_H

#include "ops/handshake/backlog.h"

typedef enum msv_handshake_stage {
    MSV_HANDSHAKE_FLAT,
    MSV_HANDSHAKE_ROOM, /* for the ranks that are a window behind */
    MSV_HANDSHAKE_CHILDREN,
    MSV_HANDSHAKE_NODE, /* a leader, for the cells that it passes on */
    MSV_HANDSHAKE_HOP_START,
    MSV_HANDSHAKE_HOP,
    MSV_HANDSHAKE_POST, /* for a place for the payload */
    MSV_HANDSHAKE_RESULT,
    MSV_HANDSHAKE_SOURCES, /* for the cells that no tree has waited for */
    MSV_HANDSHAKE_OVER
} msv_handshake_stage;

typedef struct msv_handshake {
    msv_signature agreed; /* so far */
    uint16_t flags;
    uint8_t stage;
    uint8_t flow; /* an msv_flow */
    bool leaves;  /* this rank does */
    bool streams; /* and data flows as in the round before, so that the ranks need not keep step */
    bool diagnosing;
    bool is_deferred; /* the payload is in private memory */
    bool is_framed;   /* it is a list of frames, each for one rank */
    int next, end;    /* local ranks, or hops */
    int late;         /* the rank that it waits for, outside the flat stage */
    size_t expected;  /* a guess at the length of the payloads that this rank reads or writes next */
    const msv_call *call;
    const msv_signature *own;
    const msv_reducer *reducer; /* lets the tree and the hops combine the data; otherwise all of it is kept */
    const char *result;         /* the combined data, or NULL if there is a part for each rank */
    int first;     /* in a scan between nodes, the rank whose part stands for the lower ones too */
    char *payload; /* a deferred one, and then what a leader holds */
    size_t length;
    /* A leader's, on its hops. */
    char *spare;
    size_t offset, within; /* how far the payload is sent, and the frame there */
    bool has_below;
} msv_handshake;

static inline bool msv_handshake_is_clean(const msv_handshake *handshake) {
    return !(handshake->flags & (MSV_RECORD_FAILED | MSV_RECORD_MISMATCH));
}

static inline bool msv_handshake_combines(const msv_handshake *handshake) {
    return handshake->reducer && msv_handshake_is_clean(handshake) &&
           !(handshake->flags & MSV_RECORD_NO_DATA);
}

MSV_COLD void msv_handshake_conflict(msv_handshake *handshake, msv_party other);

MSV_INLINE void msv_handshake_hear(const msv_comm *comm, msv_handshake *handshake, int local,
                                   const msv_cell *cell) {
    handshake->flags |= cell->flags;
    if (MSV_UNLIKELY(!msv_signature_merge(&handshake->agreed, &cell->signature)))
        msv_handshake_conflict(handshake, msv_party_on_node(comm, local, comm->group.round));
}

bool msv_handshake_hear_if_posted(const msv_comm *comm, msv_handshake *handshake, int local);

#endif
