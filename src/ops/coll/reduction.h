/* Reductions and scans. Each rank wants one range of the combination of ranks 0 to some last one. They work
 * on contiguous arrays: views, and values with their owners, are staged. */
#ifndef MSV_OPS_COLL_REDUCTION_H
#define MSV_OPS_COLL_REDUCTION_H

#include "ops/call/operand.h"
#include "ops/coll/engine.h"
#include "ops/coll/steps.h"
#include "transport/node/stream.h"

#include <missive/reduce.h>

MSV_INLINE bool msv_is_prefix(msv_operation operation) {
    return operation == MSV_SCAN || operation == MSV_EXSCAN;
}

MSV_INLINE bool msv_is_scattered(msv_operation operation) {
    return operation == MSV_REDUCE_SCATTER || operation == MSV_REDUCE_SCATTERV;
}

typedef struct msv_reduction {
    msv_coll base;
    msv_operation operation;
    msv_op op;
    int root;
    const msv_buffer *send_buffer, *recv_buffer;
    const msv_reduce_options *options; /* may be NULL */

    bool commutes, receives;
    bool staged; /* `out` is not the destination */
    int last;    /* -1 for rank 0 of an exclusive scan */
    msv_reducer reducer;
    msv_region send;
    msv_target recv;
    msv_region owners;
    msv_mark owners_mark; /* once staged */
    size_t count;         /* elements in `in` */
    size_t first, wanted; /* the range of them that `out` gets */
    const char *in;
    char *out;

    bool by_mpi;
    union {
        struct {
            msv_stream stream;
            msv_fold fold;
        };
        struct {
            msv_net_task task;
            size_t handed;    /* elements that MPI has been given */
            int owner;        /* of a scattered result: whose block that has reached, */
            size_t owner_end; /* and where it ends */
        };
    };
} msv_reduction;

/* Sets it up, to be launched or blocked on. It refers to the round. */
void msv_reduction_init(msv_reduction *reduction, const msv_round *round, bool blocking);

/* ---- Each that gives a bool raises its error. ---- */

/* Checks the operator and the options, and gives the reducer of MSV_CUSTOM. */
bool msv_reduction_bind_slowly(msv_reduction *reduction);
/* Points `in` at a contiguous copy, or at pairs. */
bool msv_reduction_stage_input(msv_reduction *reduction);
bool msv_reduction_settle_overlap(msv_reduction *reduction);
/* Points `out` at scratch memory, and checks `.owners`. */
bool msv_reduction_stage_output(msv_reduction *reduction);
/* Supplies what no kernel computed, and moves a staged result to the destination. */
void msv_reduction_finish_slowly(msv_reduction *reduction);

/* ---- How a scattered result is cut: the table MSV_IN_BYTES gets each rank's count of elements. ---- */

bool msv_reduction_cut_evenly(msv_reduction *reduction);
/* Sets `wanted`, for the ranks to exchange. */
bool msv_reduction_own_count(msv_reduction *reduction);
bool msv_reduction_check_counts(msv_reduction *reduction);

/* ---- Data that the handshake did not carry ---- */

bool msv_reduction_prepare_bulk(msv_reduction *reduction);
void msv_reduction_start_bulk(msv_reduction *reduction);
bool msv_reduction_step_bulk(msv_reduction *reduction);

#endif
