#include "pattern/plan/frame.h"

/* Rows of another length, as in a transposed array, may still add up to the right size. */
static bool check_row(msv_call *call, const char *what, const msv_frame *frame, msv_type element,
                      msv_type row) {
    const size_t length = row.size / element.size;
    size_t longest = 1;
    for (int axis = 0; axis < MSV_MOST_DIMS; axis++) {
        if (frame->stride[axis] == length)
            return true;
        longest = msv_max_size(longest, frame->stride[axis]);
    }
    /* A row that is too long for the array is left to the check of the size. */
    return longest == 1 || length >= frame->elements ||
           msv_call_fail(call, MSV_ERR_COUNT, "%s has rows of %s, but should have rows of %zu", what,
                         msv_amount_name(row.size, element).text, longest);
}

static bool holds_components(const msv_frame *frame, msv_type element, msv_type given) {
    const msv_type cell = msv_type_make(MSV_KIND_OPAQUE, frame->components * element.size);
    return frame->components > 1 && cell.size &&
           (given.row ? msv_is_row_of(given, cell) : msv_types_equal(given, cell));
}

bool msv_frame_check_type(msv_call *call, const char *what, const msv_frame *frame, msv_type element,
                          msv_type given) {
    if (msv_types_match(given, element) || (frame->elements == 0 && given.kind == MSV_KIND_OPAQUE))
        return true;
    if (msv_is_row_of(given, element) || holds_components(frame, element, given))
        return check_row(call, what, frame, element, given);
    const msv_type held = msv_innermost_number(given);
    return msv_call_fail(call, MSV_ERR_TYPE,
                         "%s holds %s, but the array's elements are %s (%u bytes against %u)", what,
                         msv_type_name(held).text, msv_type_name(element).text, held.size, element.size);
}

bool msv_frame_check_size(msv_call *call, const char *what, const msv_frame *frame, msv_type element,
                          size_t bytes, msv_code if_short) {
    const size_t wanted = frame->elements * element.size;
    if (bytes < wanted)
        return msv_call_fail(call, if_short, "%s has %s, but needs %s", what,
                             msv_amount_name(bytes, element).text, msv_amount_name(wanted, element).text);
    return bytes == wanted || wanted == 0 ||
           msv_call_fail(call, MSV_ERR_COUNT,
                         "%s has %s, but should have %s: a longer array has other strides", what,
                         msv_amount_name(bytes, element).text, msv_amount_name(wanted, element).text);
}
