/* Buffer descriptors, checked and turned into regions. Each check raises its error and gives false. */
#ifndef MSV_OPS_CALL_OPERAND_H
#define MSV_OPS_CALL_OPERAND_H

#include "ops/call/pins.h"
#include "ops/call/scratch.h"

#include <missive/buffer.h>

/* A destination. A vector's region is empty until it is fitted. */
typedef struct msv_target {
    msv_region region;
    msv_any_vec *vector; /* for a container, the proxy, which lasts as long as the call */
    size_t unit;         /* the size of the vector's own elements, which msv_as may have hidden */
    bool appends;
    bool keeps;  /* a vector that grows keeps its content, though the call fills it from the start */
    size_t held; /* the length of the vector before the call */
} msv_target;

/* `what` names the buffer in errors: "the source", ".send_counts". */
bool msv_source_resolve_slowly(msv_call *call, const char *what, const msv_buffer *buffer,
                               msv_region *region);
bool msv_target_resolve_slowly(msv_call *call, const char *what, const msv_buffer *buffer,
                               msv_target *target);
bool msv_target_fit_slowly(msv_call *call, msv_target *target, size_t bytes);
MSV_COLD bool msv_cut_is_uneven(msv_call *call, size_t bytes, msv_type type);
/* These two may be tolerated. The caller then takes the data as bytes, or copies the source. */
MSV_COLD bool msv_types_differ(msv_call *call, msv_type source, msv_type target);
MSV_COLD bool msv_buffers_overlap(msv_call *call, const msv_region *source, const msv_region *target);

/* The everyday case: contiguous, not empty, and far too small to overflow. */
MSV_INLINE bool msv_buffer_is_plain(const msv_buffer *buffer) {
    return MSV_LIKELY(buffer->form == MSV_FORM_SPAN || buffer->form == MSV_FORM_VALUE) &&
           MSV_LIKELY(!buffer->layout) && MSV_LIKELY(buffer->data) &&
           MSV_LIKELY(msv_size_is_legal(buffer->size)) && MSV_LIKELY(buffer->count <= (SIZE_MAX >> 33));
}

_Static_assert(offsetof(msv_buffer, kind) - offsetof(msv_buffer, size) == offsetof(msv_type, kind) &&
                   offsetof(msv_buffer, size) + sizeof(msv_type) <= sizeof(msv_buffer),
               "a descriptor holds its type as an msv_type does");

/* The type is copied as one word, since that is how it is read, and a load waits if it spans two stores. */
MSV_INLINE void msv_region_set(msv_region *region, const msv_buffer *plain) {
    region->base = plain->data;
    region->layout = NULL;
    region->bytes = plain->count * plain->size;
    memcpy(&region->type, (const char *)plain + offsetof(msv_buffer, size), sizeof region->type);
}

MSV_INLINE bool msv_source_resolve(msv_call *call, const char *what, const msv_buffer *buffer,
                                   msv_region *region) {
    if (MSV_UNLIKELY(!msv_buffer_is_plain(buffer)))
        return msv_source_resolve_slowly(call, what, buffer, region);
    msv_region_set(region, buffer);
    return true;
}

MSV_INLINE bool msv_target_resolve(msv_call *call, const char *what, const msv_buffer *buffer,
                                   msv_target *target) {
    if (MSV_UNLIKELY(!msv_buffer_is_plain(buffer)) || MSV_UNLIKELY(buffer->read_only))
        return msv_target_resolve_slowly(call, what, buffer, target);
    msv_region_set(&target->region, buffer);
    target->vector = NULL;
    return true;
}

/* Sizes a vector for `bytes`, or checks that a span holds them. */
MSV_INLINE bool msv_target_fit(msv_call *call, msv_target *target, size_t bytes) {
    return MSV_LIKELY(!target->vector && bytes <= target->region.bytes) ||
           msv_target_fit_slowly(call, target, bytes);
}

/* For a call that fails after fitting its target, and before writing to it. */
static inline void msv_target_restore(const msv_target *target) {
    if (target->vector)
        target->vector->len = target->held;
}

MSV_INLINE bool msv_check_types(msv_call *call, msv_type source, msv_type target) {
    return MSV_LIKELY(msv_types_match(source, target)) || msv_types_differ(call, source, target);
}

/* Whether filling the target might touch or free the source's memory. */
MSV_INLINE bool msv_target_overlaps(const msv_target *target, const msv_region *source) {
    if (MSV_LIKELY(!target->vector))
        return msv_regions_overlap(&target->region, source);
    const msv_region storage =
        msv_region_of(target->vector->data, target->vector->cap * target->unit, MSV_BYTE_TYPE);
    return msv_regions_overlap(&storage, source);
}

/* For a source that meets the target: whether a copy of it makes the call right. Otherwise it is an error. */
static inline bool msv_overlap_is_legal(const msv_target *target, const msv_region *source) {
    return target->vector || target->region.layout || source->layout || target->region.base == source->base;
}

/* Checks that sizing a vector for one buffer of a call cannot move or overwrite another. */
bool msv_check_apart(msv_call *call, const char *what, const msv_buffer *output, const char *other_what,
                     const msv_buffer *other);

/* Moves a source into scratch memory. */
bool msv_source_stage(msv_call *call, msv_region *source, msv_scratch *scratch);

static inline bool msv_buffer_given(const msv_buffer *buffer) {
    return buffer->form != MSV_FORM_NONE;
}

/* Whether a buffer among options, which may be NULL, is given. */
#define MSV_GIVEN(options, member) ((options) && msv_buffer_given(&(options)->member))

/* The length of a vector that is sized early, for the call to restore if it fails. */
typedef struct msv_mark {
    msv_any_vec *vector; /* NULL for any other buffer; a container's proxy restores it */
    size_t length;
} msv_mark;

static inline msv_mark msv_mark_of(const msv_buffer *buffer) {
    msv_any_vec *vector = msv_buffer_is_vector(buffer) && !msv_container_ops_of(buffer) ? buffer->data : NULL;
    return (msv_mark){vector, vector ? vector->len : 0};
}

static inline void msv_mark_restore(msv_mark mark) {
    if (mark.vector)
        mark.vector->len = mark.length;
}

static inline msv_status msv_status_of(size_t bytes, msv_type type) {
    return (msv_status){.count = msv_elements_in(bytes, type), .bytes = bytes};
}

#endif
