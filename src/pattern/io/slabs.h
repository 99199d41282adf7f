/* An array as a file holds it, cut into slabs: equal ranges of the file's bytes. Each rank reads or writes a
 * run of them, one in each round, so the file sees only large requests and a rank holds only one slab. */
#ifndef MSV_PATTERN_IO_SLABS_H
#define MSV_PATTERN_IO_SLABS_H

#include "pattern/array/darray.h"

/* Slabs start at multiples of the largest page size in use. Clients of a network file system cache and write
 * back whole pages, so two that wrote to one page could undo each other's bytes. The first slab is the first
 * rank's. So is the tail, the elements' last page if they do not fill it, which takes one more round. That
 * rank can then write whatever lies before and after the elements. */
enum { MSV_FILE_PAGE = 64 << 10 };

typedef struct msv_slabs {
    const msv_darray_state *array;
    int order[MSV_MOST_DIMS]; /* of the axes in the file, slowest first */
    msv_frame file;
    bool writes;
    size_t lead;   /* the bytes of the first slab that precede the elements */
    size_t body;   /* the bytes of the elements that precede the tail */
    size_t length; /* of a slab */
    size_t run;    /* the slabs of each rank */
    size_t rounds;
    size_t bytes; /* of memory for any one */
} msv_slabs;

/* What a rank reads or writes in one round. */
typedef struct msv_slab {
    size_t offset, bytes; /* among the file's elements, in bytes */
    size_t skipped;       /* at the start of the slab's memory, which holds whole elements */
    bool is_tail;
} msv_slab;

/* An element that a slab's end cuts is written in parts by both slabs, but read whole by the first.
 * `start` is where the elements lie in the file. */
msv_slabs msv_slabs_to_write(const msv_call *call, msv_darray *array, size_t start);
msv_slabs msv_slabs_to_read(const msv_call *call, msv_darray *array, bool fortran);

/* This rank's slab in a round; it has no bytes if there is none. */
msv_slab msv_slabs_mine(const msv_call *call, const msv_slabs *slabs, size_t round);

/* Fills the round's slabs from the tiles if they are to be written, or else the other way. Collective. */
void msv_slabs_move(msv_call *call, const msv_slabs *slabs, size_t round, msv_buffer tile, void *slab);

#endif
