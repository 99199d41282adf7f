/* The collectives, as steps of a larger call. They check their buffers as the public calls do; see
 * ops/call/call.h for what happens after an error. Options may be NULL. */
#ifndef MSV_OPS_COLL_STEPS_H
#define MSV_OPS_COLL_STEPS_H

#include "ops/coll/engine.h"

/* The last is for MSV_REDUCE_SCATTERV. */
extern const msv_algorithm msv_move_algorithm, msv_reduction_algorithm, msv_scattered_reduction_algorithm;

/* A blocking collective, for a caller that has its arguments together. */
msv_status msv_move_call(msv_call *call, const msv_coll_args *args);
msv_status msv_reduce_call(msv_call *call, const msv_coll_args *args);

/* A case of those two, in which the algorithm is inlined with a constant operation. */
#define MSV_RUN_AS(constant)                                                                           \
    case constant:                                                                                     \
        return run(call, (msv_coll_args){constant, args->op, args->root, args->send, args->recv, NULL, \
                                         args->options, args->may_leave})

/* From MSV_BARRIER to MSV_ALLTOALLV. A broadcast takes its buffer as `recv`. */
msv_status msv_move_run(msv_call *call, msv_operation operation, msv_buffer send, msv_buffer recv,
                        const msv_counts_options *options);
/* From MSV_REDUCE to MSV_REDUCE_SCATTER. */
msv_status msv_reduce_run(msv_call *call, msv_operation operation, msv_buffer send, msv_buffer recv,
                          msv_op op, const msv_reduce_options *options);

#endif
