/* The operations of the simulated job, each through Missive and through raw MPI. */
#ifndef MSV_TESTS_SCALE_RIVALS_H
#define MSV_TESTS_SCALE_RIVALS_H

#include <missive.h>

enum { NEIGHBOURS = 6, TILE = 16, LARGE = 2048 };

/* An operation reads `send`, and leaves its whole result in `recv`. Both have `capacity` elements. */
typedef struct job {
    msv_comm *world;
    int rank, ranks;
    int count; /* of a block */
    size_t capacity;
    int64_t *send, *recv;
    int *counts, *displs;                         /* 0 to 2 elements for each rank */
    int *send_counts, *send_displs, *recv_counts; /* an element for each of `neighbours` */
    int neighbours[NEIGHBOURS];
    msv_grid *grid;
    msv_darray *plate;
    msv_plan *halo, *ghosts;
} job;

typedef struct rival {
    const char *name;
    int count;
    void (*missive)(const job *), (*raw)(const job *);
} rival;

extern const rival rivals[];
extern const size_t rival_count;

#endif
