/* A halo as intervals along each axis. Each box that travels is a product of one interval from every axis. */
#ifndef MSV_PATTERN_ARRAY_HALO_H
#define MSV_PATTERN_ARRAY_HALO_H

#include "pattern/array/darray.h"

typedef struct msv_interval {
    ptrdiff_t low, high; /* in the indices of this rank's frame */
    int place;           /* of the rank at the other end, along this axis */
    bool is_ghost;       /* at the receiving end */
} msv_interval;

typedef struct msv_halo {
    msv_call *call;
    const msv_darray_state *tile;
    bool corners;
    bool pairs;        /* the fastest axis has two intervals of ghosts, whose faces travel as one entry */
    const int *places; /* how many each axis has */
    const int *ranks;  /* at the places, in C order; NULL if a place's number is its rank */
    /* By side and axis. Both ends list the intervals between them in the order of the receiver's memory. */
    msv_vec(msv_interval) intervals[2][MSV_MOST_DIMS];
} msv_halo;

/* An empty interval is left out, as is any after an error of the call's. */
void msv_halo_add(msv_halo *halo, msv_side side, int axis, msv_interval interval);
/* Adds the boxes to the entries of a plan, and frees the intervals. */
void msv_halo_add_entries(msv_halo *halo, msv_entry_list *entries);
/* The same for a plan of just this halo, which it makes. A collective step. */
msv_plan *msv_halo_plan(msv_halo *halo);

#endif
