/* The less common arguments of reductions: own operators, owners, views, overlap and scattered results. Each
 * function that gives a bool raises its error. */
#ifndef MSV_OPS_COLL_REDUCTION_OPERANDS_H
#define MSV_OPS_COLL_REDUCTION_OPERANDS_H

#include "ops/coll/engine.h"

/* Checks the operator and the options, and gives the reducer of MSV_CUSTOM. */
bool msv_reduction_bind_slowly(msv_coll *coll);
/* Points `in` at a contiguous copy, or at pairs. */
bool msv_reduction_stage_input(msv_coll *coll);
bool msv_reduction_settle_overlap(msv_coll *coll);
/* Points `out` at scratch memory, and checks `.owners`. */
bool msv_reduction_stage_output(msv_coll *coll);
/* Supplies what no kernel computed, and moves a staged result to the destination. */
void msv_reduction_finish_slowly(msv_coll *coll);

/* How a scattered result is cut: the table MSV_IN_BYTES has each rank's count of elements. The v-form sets
 * `wanted`, has the ranks exchange it, and then checks the table. */
bool msv_reduction_cut_evenly(msv_coll *coll);
bool msv_reduction_own_count(msv_coll *coll);
bool msv_reduction_check_counts(msv_coll *coll);

#endif
