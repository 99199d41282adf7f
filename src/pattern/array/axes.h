/* Lists with an entry for each axis: reading them from a call's arguments, showing them and walking them. */
#ifndef MSV_PATTERN_ARRAY_AXES_H
#define MSV_PATTERN_ARRAY_AXES_H

#include "ops/call/call.h"

#include <missive/grid.h>

typedef struct msv_tuple {
    int dims;
    int64_t at[MSV_MOST_DIMS];
} msv_tuple;

enum { MSV_SOME_DIMS = -1, MSV_ANY_DIMS = -2 };

/* Reads exactly `dims` integers; or 1 or more, or 0 or more. Raises its error, as do the checks below. */
bool msv_tuple_read(msv_call *call, const char *what, const msv_buffer *buffer, int dims, msv_tuple *tuple);
/* That none is negative. */
bool msv_tuple_check_sizes(msv_call *call, const char *what, const msv_tuple *tuple);
/* That each lies from 0 up to, but without, its extent. */
bool msv_tuple_check_inside(msv_call *call, const char *what, const msv_tuple *tuple, msv_tuple shape);

msv_tuple msv_tuple_of_ints(const int *values, int dims);
msv_tuple msv_tuple_of_sizes(const size_t *values, int dims);

typedef struct msv_tuple_text {
    char text[MSV_MOST_DIMS * 22 + 3];
} msv_tuple_text;

/* "(600, 800)". Use `.text` within the same expression. */
msv_tuple_text msv_tuple_name(msv_tuple tuple);

static inline msv_tuple_text msv_sizes_name(const size_t *values, int dims) {
    return msv_tuple_name(msv_tuple_of_sizes(values, dims));
}

/* The number of a place in C order, and back. */
static inline int msv_place_number(const int *place, const int *shape, int dims) {
    int number = 0;
    for (int axis = 0; axis < dims; axis++)
        number = number * shape[axis] + place[axis];
    return number;
}

static inline void msv_place_of(int number, const int *shape, int dims, int *place) {
    for (int axis = dims; axis-- > 0; number /= shape[axis])
        place[axis] = number % shape[axis];
}

/* Steps to the next place in C order from `first` up to, but without, `end`. False after the last. */
static inline bool msv_place_next(int *place, const int *first, const int *end, int dims) {
    for (int axis = dims; axis-- > 0; place[axis] = first[axis])
        if (++place[axis] < end[axis])
            return true;
    return false;
}

#endif
