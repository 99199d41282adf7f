/* Boxes that ranks send each other: halos, tiles, transposes and exchanges. A group lists the boxes and
 * gives Missive's loop. The rivals, the verification and --touch follow from the list. */
#ifndef BENCH_TRANSFER_TRANSFER_H
#define BENCH_TRANSFER_TRANSFER_H

#include "compare/compare.h"
#include "transfer/box.h"

typedef enum bench_end { BENCH_SENT, BENCH_RECEIVED, BENCH_ENDS } bench_end;

typedef struct bench_boxes {
    size_t count;
    bench_box *boxes;
    int *peers;
} bench_boxes;

typedef enum bench_transfer_collective {
    BENCH_NO_COLLECTIVE,
    BENCH_ALLTOALLW, /* if each end lists every rank, in order */
    BENCH_NEIGHBOUR_ALLTOALLW
} bench_transfer_collective;

/* The first member of a group's state. The k-th box sent to a rank arrives in the k-th that it lists for this
 * one. At each end, the boxes for one rank have one shape. */
typedef struct bench_transfer {
    bench_boxes ends[BENCH_ENDS];
    bool adds;       /* what arrives is added to what is there */
    bool in_pairs;   /* boxes 2k and 2k + 1 are opposite faces */
    bool spare_gaps; /* a box may travel with its gaps, as a plane of a halo with the ghosts around it */
    bench_transfer_collective collective; /* one more rival */
    struct bench_rivals *rivals;
} bench_transfer;

/* With room for so many boxes at each end, from bench_alloc(). */
bench_transfer bench_transfer_make(size_t boxes);
void bench_transfer_add(bench_transfer *transfer, bench_end end, int peer, bench_box box);
/* Measures the open row. `own` is a rival of the group's, or has no loop. */
void bench_transfer_measure(bench_transfer *transfer, bench_loop *missive, bench_side own);

#endif
