/* Keeping a vector's storage from moving under an unfinished operation. A pin is an address that such an
 * operation uses. Operations are asked for theirs only when a vector is about to change, so that starting
 * one costs nothing.
 *
 * Storage that is only read outlives the vector's move, until its last reader is finished. Storage that is
 * written cannot move, and a vector is filled by one operation at a time: those are errors. So is moving or
 * overwriting a container's storage under a reader, since the container would not keep it. */
#ifndef MSV_OPS_CALL_PINS_H
#define MSV_OPS_CALL_PINS_H

#include "data/layout/region.h"
#include "ops/call/container.h"
#include "ops/call/request.h"

/* For an operation that lists its buffers. Each ignores what is empty, and takes wrong descriptors too. */
void msv_pin_vector(msv_pinning *pinning, const msv_any_vec *vector);
void msv_pin_region(msv_pinning *pinning, const msv_region *region, msv_pin_kind kind);
void msv_pin_buffer(msv_pinning *pinning, const msv_buffer *buffer, msv_pin_kind kind);
/* Whether a source's pin would lie in a vector. An operation that fills that vector must not list the source:
 * it may move the vector as it starts, and the pin would then mark memory that has been freed. */
bool msv_pin_lies_in(const msv_buffer *source, const msv_buffer *vector);
/* For an operation that is finished. */
void msv_pins_remove(msv_active_op *active);

/* ---- Each raises its error and gives false. `unit` is the size of the vector's elements. ---- */

/* Checks that no other operation is filling the vector. */
bool msv_vector_claim(msv_call *call, const msv_any_vec *vector);
/* Makes room for `capacity` elements, and keeps the first `kept` of those that it has. */
bool msv_vector_reserve(msv_call *call, msv_any_vec *vector, size_t unit, size_t kept, size_t capacity);
/* The same for a call that will write over what the vector holds. */
bool msv_vector_reuse(msv_call *call, msv_any_vec *vector, size_t unit, size_t kept, size_t capacity);
bool msv_vector_free(msv_call *call, msv_any_vec *vector, size_t unit);

#endif
