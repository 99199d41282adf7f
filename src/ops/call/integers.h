/* Counts, displacements and indices, which programs keep in any integer type. Each function raises its
 * error and gives false. */
#ifndef MSV_OPS_CALL_INTEGERS_H
#define MSV_OPS_CALL_INTEGERS_H

#include "ops/call/operand.h"

/* Resolves a buffer that must hold integers. */
bool msv_integers_resolve(msv_call *call, const char *what, const msv_buffer *buffer, msv_region *integers);
/* The same for one to be filled with `count` of them; a vector is sized. */
bool msv_integers_target(msv_call *call, const char *what, const msv_buffer *buffer, size_t count,
                         msv_region *integers);

bool msv_integer_read(msv_call *call, const char *what, const msv_region *integers, size_t index,
                      int64_t *value);
bool msv_integer_write(msv_call *call, const char *what, const msv_region *integers, size_t index,
                       int64_t value);

/* Reads exactly `count` values of 0 or more, each multiplied by `scale`. */
bool msv_sizes_read(msv_call *call, const char *what, const msv_buffer *buffer, size_t count, size_t scale,
                    size_t *sizes);
/* Hands back `count` values, each divided by `scale`, if the buffer is given. */
bool msv_sizes_write(msv_call *call, const char *what, const msv_buffer *buffer, size_t count, size_t scale,
                     const size_t *sizes);

#endif
