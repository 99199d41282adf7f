/* The whole description of a distributed array, for the plans and files that are made from it. */
#ifndef MSV_PATTERN_ARRAY_DARRAY_H
#define MSV_PATTERN_ARRAY_DARRAY_H

#include "ops/call/operand.h"
#include "pattern/array/box.h"
#include "pattern/array/grid.h"

#include <missive/darray.h>

/* The plan of the latest scatter or gather, with the arguments that it was made for. */
typedef struct msv_cached_plan {
    msv_plan *plan; /* may be NULL */
    msv_partition partition;
    int rank, root;
    bool is_member, margins;
} msv_cached_plan;

typedef struct msv_darray_state {
    struct msv_darray_facts facts;
    int order[MSV_MOST_DIMS];
    size_t align;
    msv_box owned;
    msv_frame frame;
    msv_partition partition;
    msv_cached_plan cached[2]; /* a gather's, and a scatter's */
    uint32_t digest;           /* of all that the ranks agreed on */
    char name[240];            /* the same in words */
} msv_darray_state;

static inline const msv_darray_state *msv_darray_state_of(msv_darray *array) {
    return (const msv_darray_state *)array;
}

/* As msv_grid_enter. The call's fingerprint then covers the array. */
bool msv_darray_enter(msv_call *call, msv_darray *array, const char *name, msv_site site);

/* Completes a tile that has its type, its axes and what it owns: ghosts, memory, and the part of its name
 * that tells of them. `options->ghosts` applies to the first `cut_dims` axes. Raises its error. */
bool msv_darray_lay_out(msv_call *call, msv_darray_state *array, const msv_darray_options *options,
                        int cut_dims);

/* Memory that holds just a box of the array, with its axes in `order`. */
msv_frame msv_darray_frame(msv_darray *array, const msv_box *box, const int *order);

static inline msv_box_list msv_darray_boxes(msv_call *call, const msv_darray_state *array) {
    return (msv_box_list){
        .call = call, .type = array->facts.type, .dims = array->facts.dims, .order = array->order};
}

/* Each checks that a buffer is the memory of `frame`, and makes it a plain span of the array's elements. A
 * vector that is a target is sized for them, and must not hold `source`, which may be NULL. */
bool msv_darray_source(msv_call *call, const char *what, msv_darray *array, const msv_frame *frame,
                       msv_buffer *buffer);
bool msv_darray_target(msv_call *call, const char *what, msv_darray *array, const msv_frame *frame,
                       const msv_buffer *source, msv_buffer *buffer);

#endif
