/* The collectives that only move data. They differ in who sends, who receives, and whether each receiver
 * gets a block of its own; one piece of code serves them all. */
#ifndef MSV_OPS_COLL_MOVE_H
#define MSV_OPS_COLL_MOVE_H

#include "ops/coll/engine.h"
#include "ops/coll/steps.h"
#include "ops/p2p/transfer.h"
#include "transport/node/stream.h"

#include <missive/collective.h>

MSV_INLINE bool msv_from_root(msv_operation operation) {
    return operation == MSV_BCAST || operation == MSV_SCATTER || operation == MSV_SCATTERV;
}

MSV_INLINE bool msv_to_root(msv_operation operation) {
    return operation == MSV_GATHER || operation == MSV_GATHERV;
}

MSV_INLINE bool msv_is_rooted(msv_operation operation) {
    return msv_from_root(operation) || msv_to_root(operation);
}

MSV_INLINE bool msv_is_personal(msv_operation operation) {
    return operation == MSV_SCATTER || operation == MSV_SCATTERV || operation == MSV_ALLTOALL ||
           operation == MSV_ALLTOALLV;
}

MSV_INLINE bool msv_is_variable(msv_operation operation) {
    return operation >= MSV_GATHERV;
}

typedef enum msv_bulk_route { MSV_BY_STREAM, MSV_BY_MESSAGES, MSV_BY_MPI } msv_bulk_route;

typedef struct msv_move {
    msv_coll base;
    msv_operation operation;
    int root;
    const msv_buffer *send_buffer, *recv_buffer;
    const msv_counts_options *counts; /* of a v-form; may be NULL */

    bool sends, receives;
    bool placed;   /* the destination is sized and checked */
    bool in_place; /* this rank's own block is already where it belongs */
    msv_region send;
    msv_target recv;
    msv_blocks out, in;
    msv_mark counts_out, displs_out; /* where `counts` is given */

    msv_bulk_route route;
    size_t own_copied;
    union {
        struct {
            msv_stream stream;
            msv_spread spread;
        };
        struct {
            size_t sends_pending, receives_pending;
            int next_shift;
        };
        struct {
            msv_net_task task;
            char *staged;  /* takes the place of the destination */
            size_t handed; /* bytes of a broadcast that MPI has been given */
        };
    };
} msv_move;

/* Sets it up, to be launched or blocked on. It refers to the round. */
void msv_move_init(msv_move *move, const msv_round *round, bool blocking);

/* ---- The v-forms' counts. Those that give a bool raise their error. ---- */

/* Cuts the source, and gives the bytes for other ranks. */
bool msv_move_cut_source(msv_move *move, size_t *for_others);
/* Takes each sender's count from the handshake, or starts to fetch them through MPI. */
void msv_move_read_counts(msv_move *move);
void msv_move_fetch_counts(msv_move *move);
/* Lays the blocks out, and gives how far they reach. */
bool msv_move_lay_out(msv_move *move, size_t *extent);
bool msv_move_hand_back(msv_move *move, size_t extent);

/* ---- Data that the handshake did not carry ---- */

/* Picks the route, from what all ranks know, and takes the memory that it needs. */
bool msv_move_prepare_bulk(msv_move *move);
void msv_move_start_bulk(msv_move *move);
bool msv_move_step_bulk(msv_move *move);

#endif
