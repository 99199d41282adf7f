/* An array as a file holds it, cut into slabs: boxes that are contiguous there. Each rank reads or writes a
 * run of them, one in each round, so the file sees only large requests and a rank holds only one slab. */
#ifndef MSV_PATTERN_SLABS_H
#define MSV_PATTERN_SLABS_H

#include "pattern/darray.h"

typedef struct msv_slabs {
    const msv_darray_state *array;
    int order[MSV_MOST_DIMS]; /* of the axes in the file, slowest first */
    msv_frame file;
    int level; /* in `order`: slabs are 1 thick along the axes before it, and whole along those after */
    size_t thickness; /* along that axis */
    size_t across;    /* slabs along it */
    size_t count, ranks, rounds;
    size_t bytes; /* in the largest */
} msv_slabs;

/* Where a slab lies among the file's elements. */
typedef struct msv_slab {
    size_t offset, bytes;
} msv_slab;

msv_slabs msv_slabs_of(const msv_call *call, msv_darray *array, bool fortran);

/* This rank's slab in a round; it has no bytes if there is none. */
msv_slab msv_slabs_mine(const msv_call *call, const msv_slabs *slabs, size_t round);

/* Fills the round's slabs from the tiles, or the other way. `tile_side` is what the tiles do. Collective. */
void msv_slabs_move(msv_call *call, const msv_slabs *slabs, size_t round, msv_side tile_side, msv_buffer tile,
                    void *slab);

#endif
