/* A halo, taken apart by axis. Each box that travels is one stretch from every axis. */
#ifndef MSV_PATTERN_ARRAY_HALO_H
#define MSV_PATTERN_ARRAY_HALO_H

#include "pattern/array/darray.h"

typedef struct msv_stretch {
    ptrdiff_t low, high; /* as this rank's frame counts */
    int place;           /* of the rank at the other end, along this axis */
    bool is_ghost;       /* at the receiving end */
} msv_stretch;

typedef struct msv_halo {
    msv_call *call;
    const msv_darray_state *tile;
    bool corners;
    bool pairs;        /* the fastest axis has two stretches of ghosts, which travel as twins */
    const int *places; /* how many each axis has */
    const int *ranks;  /* at the places, in C order; NULL if a place's number is its rank */
    /* By side and axis. Both ends list the stretches between them in the order of the receiver's memory. */
    msv_vec(msv_stretch) stretches[2][MSV_MOST_DIMS];
} msv_halo;

/* An empty stretch is left out, as is any after an error of the call's. */
void msv_halo_add(msv_halo *halo, msv_side side, int axis, msv_stretch stretch);
/* Makes the plan and frees the stretches. A collective step. */
msv_plan *msv_halo_plan(msv_halo *halo);

#endif
