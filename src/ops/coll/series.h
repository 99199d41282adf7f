/* Collectives that follow each other as one. No other comes between them, and one that is abandoned ends the
 * series on all ranks, so ranks whose series differ in length stay in step. */
#ifndef MSV_OPS_COLL_SERIES_H
#define MSV_OPS_COLL_SERIES_H

#include "ops/coll/steps.h"

/* There is at least one round. As with the functions of ops/coll/steps.h, an error of the call's fails the
 * first.
 */
void msv_series_run(msv_call *call, const msv_round *rounds, size_t count);
/* The rounds and their memory must last as long as the request, whose active the caller opens.
 * Without memory for one, it tells the other
 * ranks, which does wait for them, and gives NULL. */
msv_request *msv_series_start(msv_call *call, const msv_round *rounds, size_t count);

#endif
