/* The memory of a tile or a whole array, and whether a program's buffer is that memory. */
#ifndef MSV_PATTERN_PLAN_FRAME_H
#define MSV_PATTERN_PLAN_FRAME_H

#include "data/layout/region.h"
#include "ops/call/call.h"

#include <missive/grid.h>

/* The `send` layouts of a plan, and its `recv` layouts. A backward run receives into the former. */
typedef enum msv_side { MSV_SEND_SIDE, MSV_RECV_SIDE, MSV_SIDES } msv_side;

/* Where elements lie in memory. */
typedef struct msv_frame {
    ptrdiff_t origin[MSV_MOST_DIMS]; /* the index of the first */
    size_t stride[MSV_MOST_DIMS];    /* 0 beyond the last axis */
    size_t elements;
    size_t components; /* if over 1, the fastest axes may be given as a struct of so many elements */
} msv_frame;

/* Whether `given` is an array row, of any depth, whose elements are `element`. */
static inline bool msv_is_row_of(msv_type given, msv_type element) {
    return given.row == (element.row ? element.row : MSV_ROW_CODE_(element.kind, element.size)) &&
           given.size % element.size == 0;
}

/* Each raises its error. A frame of no elements is never touched, so it takes any size. */
bool msv_frame_check_type(msv_call *call, const char *what, const msv_frame *frame, msv_type element,
                          msv_type given);
bool msv_frame_check_size(msv_call *call, const char *what, const msv_frame *frame, msv_type element,
                          size_t bytes, msv_code if_short);

#endif
