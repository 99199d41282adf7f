/* What exact sums share with their form in a batch. */
#ifndef MSV_PATTERN_BATCH_EXACT_H
#define MSV_PATTERN_BATCH_EXACT_H

#include "data/reduce/exact.h"
#include "ops/call/operand.h"

/* Checks the arrays of a dot product, or with `y` NULL that of a sum. Raises the error and gives false. */
bool msv_terms_resolve(msv_call *call, const msv_buffer *x, const msv_buffer *y, msv_region *x_terms,
                       msv_region *y_terms);

/* This rank's total of such arrays. */
void msv_terms_add_up(msv_total *total, const msv_region *x, const msv_region *y);

static inline bool msv_is_float_or_double(msv_type type) {
    return type.kind == MSV_KIND_REAL && (type.size == sizeof(float) || type.size == sizeof(double));
}

#endif
