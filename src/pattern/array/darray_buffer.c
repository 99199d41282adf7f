/* Checking that a program's buffer is the memory of a tile or a whole array. */
#include "pattern/array/darray.h"

static bool check_region(msv_call *call, const char *what, msv_darray *array, const msv_frame *frame,
                         const msv_region *region) {
    if (region->layout)
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "%s must be contiguous, and not a view", what);
    return msv_frame_check_type(call, what, frame, array->type, region->type);
}

static bool flatten(msv_call *call, const char *what, msv_darray *array, const msv_frame *frame,
                    const msv_region *region, msv_code if_short, msv_buffer *buffer) {
    if (!msv_frame_check_size(call, what, frame, array->type, region->bytes, if_short))
        return false;
    *buffer = msv_buffer_make(MSV_FORM_SPAN, region->base, frame->elements, array->type, false);
    return true;
}

bool msv_darray_source(msv_call *call, const char *what, msv_darray *array, const msv_frame *frame,
                       msv_buffer *buffer) {
    msv_region region = msv_region_of(NULL, 0, array->type);
    return (!msv_buffer_given(buffer) || msv_source_resolve(call, what, buffer, &region)) &&
           check_region(call, what, array, frame, &region) &&
           flatten(call, what, array, frame, &region, MSV_ERR_COUNT, buffer);
}

/* Sizing a vector may free its storage. */
static bool check_apart(msv_call *call, const msv_target *target, const msv_buffer *source) {
    msv_region read = msv_no_region();
    if (source)
        msv_region_set(&read, source);
    return !msv_target_overlaps(target, &read) ||
           msv_call_fail(call, MSV_ERR_OVERLAP, "the tile and the whole overlap");
}

/* Ghosts, padding and margins may be left alone, so a vector keeps what it holds and grows by zeros. */
static bool size_vector(msv_call *call, msv_target *target, size_t bytes) {
    const size_t cached = target->appends ? 0 : msv_min_size(target->held * target->unit, bytes);
    target->keeps = true;
    if (!msv_target_fit(call, target, bytes))
        return false;
    if (bytes > cached)
        memset(target->region.base + cached, 0, bytes - cached);
    return true;
}

bool msv_darray_target(msv_call *call, const char *what, msv_darray *array, const msv_frame *frame,
                       const msv_buffer *source, msv_buffer *buffer) {
    msv_target target = {.region = msv_region_of(NULL, 0, array->type)};
    return (!msv_buffer_given(buffer) || msv_target_resolve(call, what, buffer, &target)) &&
           check_region(call, what, array, frame, &target.region) &&
           (!target.vector || (check_apart(call, &target, source) &&
                               size_vector(call, &target, frame->elements * array->type.size))) &&
           flatten(call, what, array, frame, &target.region, MSV_ERR_TRUNCATE, buffer);
}
