/* Boxes of an array, and the plans that move them. Indices are global unless a frame says otherwise. */
#ifndef MSV_PATTERN_ARRAY_BOX_H
#define MSV_PATTERN_ARRAY_BOX_H

#include "pattern/array/axes.h"
#include "pattern/plan/plan.h"

/* Half-open: from `low` up to, but not including, `high`. */
typedef struct msv_box {
    ptrdiff_t low[MSV_MOST_DIMS], high[MSV_MOST_DIMS];
} msv_box;

/* How an array is cut: tile c along an axis runs from cuts[axis][c] to cuts[axis][c + 1]. */
typedef struct msv_partition {
    int dims;
    int parts[MSV_MOST_DIMS];
    const size_t *cuts[MSV_MOST_DIMS];
} msv_partition;

extern const int msv_c_order[MSV_MOST_DIMS];

size_t msv_box_volume(const msv_box *box, int dims);
msv_box msv_box_overlap(const msv_box *a, const msv_box *b, int dims);
/* Memory that holds just the box, with its axes in `order`, slowest first. */
msv_frame msv_frame_around(const msv_box *box, const int *order, int dims);

msv_box msv_partition_tile(const msv_partition *partition, int rank);
/* The first part along an axis that ends after `index`; the number of parts if there is none. */
int msv_partition_find(const msv_partition *partition, int axis, ptrdiff_t index);

/* The entries of a plan under construction. After an error of the call's, nothing more is added. */
typedef struct msv_box_list {
    msv_call *call;
    msv_type type;
    int dims;
    const int *order; /* in which the elements of a box travel: the same on all ranks */
    msv_entry_list entries;
} msv_box_list;

/* An empty box is left out. */
void msv_boxes_add(msv_box_list *list, msv_side side, int peer, const msv_box *box, const msv_frame *frame);
/* Adds a box and a second one, `distance` further along the fastest axis, as one entry: row by row, in turn.
 */
void msv_boxes_add_pair(msv_box_list *list, msv_side side, int peer, const msv_box *box, ptrdiff_t distance,
                        const msv_frame *frame);
/* Adds the part of `box` that each tile holds, for its owner. */
void msv_boxes_add_cut(msv_box_list *list, msv_side side, const msv_partition *partition, const msv_box *box,
                       const msv_frame *frame);
/* msv_plan_of_entries for the list. */
msv_plan *msv_boxes_plan(msv_box_list *list, msv_plan_spec spec);

#endif
