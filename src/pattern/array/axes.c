#include "pattern/array/axes.h"

#include "ops/call/integers.h"

#include <inttypes.h>

bool msv_tuple_read(msv_call *call, const char *what, const msv_buffer *buffer, int dims, msv_tuple *tuple) {
    *tuple = (msv_tuple){0};
    msv_region integers;
    if (!msv_integers_resolve(call, what, buffer, &integers))
        return false;
    const size_t count = integers.bytes ? msv_elements_in(integers.bytes, integers.type) : 0;
    if (dims >= 0 && count != (size_t)dims)
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "%s has %zu entries, but there are %d axes", what, count,
                             dims);
    if (count > MSV_MOST_DIMS || (count == 0 && dims == MSV_SOME_DIMS))
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "%s has %zu entries, but there can be 1 to %d axes",
                             what, count, MSV_MOST_DIMS);
    for (size_t axis = 0; axis < count; axis++)
        if (!msv_integer_read(call, what, &integers, axis, &tuple->at[axis]))
            return false;
    tuple->dims = (int)count;
    return true;
}

bool msv_tuple_check_sizes(msv_call *call, const char *what, const msv_tuple *tuple) {
    for (int axis = 0; axis < tuple->dims; axis++)
        if (tuple->at[axis] < 0)
            return msv_call_fail(call, MSV_ERR_ARGUMENT, "%s %s is negative along axis %d", what,
                                 msv_tuple_name(*tuple).text, axis);
    return true;
}

bool msv_tuple_check_inside(msv_call *call, const char *what, const msv_tuple *tuple, msv_tuple shape) {
    for (int axis = 0; axis < tuple->dims; axis++)
        if (tuple->at[axis] < 0 || tuple->at[axis] >= shape.at[axis])
            return msv_call_fail(call, MSV_ERR_ARGUMENT,
                                 "%s %s is out of range along axis %d: the shape is %s", what,
                                 msv_tuple_name(*tuple).text, axis, msv_tuple_name(shape).text);
    return true;
}

msv_tuple msv_tuple_of_ints(const int *values, int dims) {
    msv_tuple tuple = {.dims = dims};
    for (int axis = 0; axis < dims; axis++)
        tuple.at[axis] = values[axis];
    return tuple;
}

msv_tuple msv_tuple_of_sizes(const size_t *values, int dims) {
    msv_tuple tuple = {.dims = dims};
    for (int axis = 0; axis < dims; axis++)
        tuple.at[axis] = (int64_t)values[axis];
    return tuple;
}

msv_tuple_text msv_tuple_name(msv_tuple tuple) {
    msv_tuple_text name = {"("};
    for (int axis = 0; axis < tuple.dims; axis++)
        msv_text_append(name.text, sizeof name.text, "%s%" PRId64, axis ? ", " : "", tuple.at[axis]);
    msv_text_append(name.text, sizeof name.text, ")");
    return name;
}
