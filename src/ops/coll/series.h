/* Collectives that follow each other as one. No other comes between them, and one that is abandoned ends the
 * series on all ranks, so ranks whose series differ in length stay in step. */
#ifndef MSV_OPS_COLL_SERIES_H
#define MSV_OPS_COLL_SERIES_H

#include "ops/coll/steps.h"

/* The arguments of a reduction, or of a move with equal blocks. */
typedef struct msv_round {
    msv_operation operation;
    msv_op op;             /* 0 for a move */
    msv_buffer send, recv; /* a broadcast has both */
    msv_reduce_options options;
    bool calls_program; /* through `options.combine` */
} msv_round;

typedef struct msv_series {
    msv_coll coll;
    const msv_round *round, *end;
} msv_series;

/* There is at least one round. An error of the call's fails the first. */
void msv_series_run(msv_call *call, const msv_round *rounds, size_t count);
/* The rounds and their memory must last as long as the request, whose `owner` is set. Without memory for one,
 * it tells the other ranks, which does wait for them, and gives NULL. */
msv_request *msv_series_start(msv_call *call, const msv_request_kind *kind, void *owner,
                              const msv_round *rounds, size_t count);

#endif
