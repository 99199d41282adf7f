/* A route takes data that is too large for the handshake. It reads the operands and changes only its own
 * state. Every rank chooses the same one, from what the handshake has made common. */
#ifndef MSV_OPS_COLL_ROUTE_H
#define MSV_OPS_COLL_ROUTE_H

#include "ops/handshake/handshake.h"
#include "ops/request/request.h"
#include "transport/few.h"
#include "transport/node/stream.h"

MSV_INLINE bool msv_from_root(msv_operation operation) {
    return operation == MSV_BCAST || operation == MSV_SCATTER || operation == MSV_SCATTERV;
}

MSV_INLINE bool msv_to_root(msv_operation operation) {
    return operation == MSV_GATHER || operation == MSV_GATHERV || operation == MSV_REDUCE;
}

MSV_INLINE bool msv_is_rooted(msv_operation operation) {
    return msv_from_root(operation) || msv_to_root(operation);
}

/* Each receiver gets a block of its own. */
MSV_INLINE bool msv_is_personal(msv_operation operation) {
    return operation == MSV_SCATTER || operation == MSV_SCATTERV || operation == MSV_ALLTOALL ||
           operation == MSV_ALLTOALLV;
}

MSV_INLINE bool msv_is_variable(msv_operation operation) {
    return operation >= MSV_GATHERV && operation <= MSV_ALLTOALLV;
}

MSV_INLINE bool msv_is_prefix(msv_operation operation) {
    return operation == MSV_SCAN || operation == MSV_EXSCAN;
}

MSV_INLINE msv_flow msv_flow_of(msv_operation operation) {
    if (msv_is_rooted(operation))
        return msv_from_root(operation) ? MSV_FLOW_FROM_ROOT : MSV_FLOW_TO_ROOT;
    return msv_is_prefix(operation) ? MSV_FLOW_UPWARD : MSV_FLOW_ALL;
}

/* The most that a handshake takes from a rank, if it keeps the data of `one` rank alone or of all. */
MSV_INLINE size_t msv_carried(const msv_comm *comm, msv_operation operation, bool one) {
    if (msv_flow_of(operation) != MSV_FLOW_ALL && comm->flat)
        return MSV_WIDE_CAPACITY;
    if (operation == MSV_ALLTOALL)
        return comm->carried_by_alltoall;
    if (operation == MSV_SCATTER || operation == MSV_SCATTERV)
        return comm->carried_by_scatter;
    if (msv_is_prefix(operation) && one)
        return MSV_RECORD_CAPACITY;
    return one ? comm->carried_from_one : comm->carried_from_all;
}

MSV_INLINE bool msv_rank_sends(msv_operation operation, bool is_root) {
    return operation != MSV_BARRIER && (!msv_from_root(operation) || is_root);
}

MSV_INLINE bool msv_rank_receives(msv_operation operation, bool is_root) {
    return operation != MSV_BARRIER &&
           (msv_to_root(operation) ? is_root : operation != MSV_BCAST || !is_root);
}

/* What a collective's arguments have been resolved to. */
typedef struct msv_operands {
    bool sends, receives;
    msv_type type;  /* of the status */
    size_t arrived; /* bytes */
    msv_region send;
    msv_target recv;
    union {
        struct {           /* if data only moves */
            bool placed;   /* the destination is sized and checked */
            bool in_place; /* this rank's own block is already where it belongs */
            bool has_gaps; /* the blocks that arrive may not follow each other */
            msv_blocks outgoing, incoming;
        };
        /* If it is combined: this rank wants one range of the combination of ranks 0 to `last`. The arrays
         * are contiguous, so views, and values with their owners, are staged. */
        struct {
            bool commutes;
            bool staged; /* `out` is not the destination */
            int last;    /* -1 for rank 0 of an exclusive scan */
            msv_reducer reducer;
            size_t count;         /* elements in `in` */
            size_t first, wanted; /* the range of them that `out` gets */
            const char *in;
            char *out;
            msv_region owners;
        };
    };
} msv_operands;

typedef struct msv_bulk {
    msv_call *call;
    msv_operation operation;
    msv_op op;
    int root;
    const msv_handshake *handshake;
    const msv_operands *data;
} msv_bulk;

typedef struct msv_node_route {
    msv_stream stream;
    bool folds;
    union {
        msv_spread spread;
        msv_fold fold;
        msv_few few;
    };
    /* Where a stream is one level of three. */
    uint8_t level;
    bool is_busy;
    char *room; /* for `few` */
    msv_net_task task;
    size_t handed;
    msv_region whole, exchanged;
    char *staged; /* takes the place of the destination */
    msv_blocks blocks;
} msv_node_route;

typedef union msv_route_state {
    msv_node_route node;
    struct {
        size_t sends_pending, receives_pending, own_copied;
        int next_shift;
    } messages;
    struct {
        msv_net_task task;
        msv_region send; /* contiguous */
        char *staged;    /* takes the place of the destination */
        bool in_place;
        size_t handed;    /* bytes of a broadcast, or elements of a reduction, that MPI has been given */
        int owner;        /* of a scattered result: whose block that has reached, */
        size_t owner_end; /* and where it ends */
    } mpi;
} msv_route_state;

typedef struct msv_route {
    /* May be NULL. Takes memory, while the other ranks can still be told that there is none. */
    void (*prepare)(const msv_bulk *bulk, msv_route_state *state);
    void (*start)(const msv_bulk *bulk, msv_route_state *state);
    bool (*step)(const msv_bulk *bulk, msv_route_state *state); /* says whether it is done */
} msv_route;

extern const msv_route msv_move_by_stream, msv_move_by_messages, msv_move_by_mpi, msv_move_by_nodes;
extern const msv_route msv_reduce_by_stream, msv_reduce_by_mpi, msv_reduce_by_nodes;

/* ---- What routes share ---- */

/* Each begins the stream for the state's `spread` or `fold`, which the third advances. */
void msv_node_route_spread(const msv_bulk *bulk, msv_node_route *state, size_t length, bool all_write);
void msv_node_route_fold(const msv_bulk *bulk, msv_node_route *state);
bool msv_node_route_step(const msv_bulk *bulk, msv_node_route *state);

/* Moves blocks that lie end to end into the destination. */
void msv_route_unstage(const msv_bulk *bulk, const char *staged);

#endif
