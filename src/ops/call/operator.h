/* Operators as programs give them, and values paired with their owners. Each function raises its error and
 * gives false. */
#ifndef MSV_OPS_CALL_OPERATOR_H
#define MSV_OPS_CALL_OPERATOR_H

#include "data/reduce/reduce.h"
#include "ops/call/operand.h"

#include <missive/reduce.h>

/* Checks an operator against its options, which may be NULL, and its source. An empty, untyped source suits
 * any operator, and may get no kernel. */
bool msv_operator_bind(msv_call *call, msv_op op, const msv_reduce_options *options, const msv_region *source,
                       msv_reducer *reducer);

/* Resolves `.index` for `count` elements. It is empty if left out. */
bool msv_index_resolve(msv_call *call, const msv_reduce_options *options, size_t count, msv_region *index);

/* Pairs each value with its index, or else with this rank. Leaves the pairs' padding as it is. */
bool msv_pairs_join(msv_call *call, const msv_region *values, const msv_region *index, char *pairs);

/* Takes `count` pairs with values of `type` apart. `owners` may be NULL. */
bool msv_pairs_split(msv_call *call, const char *pairs, msv_type type, size_t count, const msv_region *values,
                     const msv_region *owners);

#endif
