/* The collectives, as steps of a larger call. They check their buffers as the public calls do; see
 * ops/call/call.h for what happens after an error. Options may be NULL. */
#ifndef MSV_OPS_COLL_STEPS_H
#define MSV_OPS_COLL_STEPS_H

#include "ops/request/request.h"

#include <missive/collective.h>
#include <missive/reduce.h>

/* The arguments of a reduction, or of a move with equal blocks. */
typedef struct msv_round {
    msv_operation operation;
    msv_op op;             /* 0 for a move */
    msv_buffer send, recv; /* a broadcast has both */
    msv_reduce_options options;
} msv_round;

/* From MSV_BARRIER to MSV_ALLTOALLV. A broadcast takes its buffer as `recv`. */
msv_status msv_move_run(msv_call *call, msv_operation operation, msv_buffer send, msv_buffer recv,
                        const msv_counts_options *options);
/* From MSV_REDUCE to MSV_REDUCE_SCATTERV. */
msv_status msv_reduce_run(msv_call *call, msv_operation operation, msv_buffer send, msv_buffer recv,
                          msv_op op, const msv_reduce_options *options);

/* A handshake alone, checked even under MISSIVE_COLLECTIVES=mpi: whether every rank is here, with the
 * same fingerprint and no error. After it, all ranks may block inside MPI together. */
bool msv_synchronize(msv_call *call);

/* msv_split as a step. NULL for a negative colour, or on failure. */
msv_comm *msv_split_step(msv_call *call, int colour, int key, const char *name);

#endif
