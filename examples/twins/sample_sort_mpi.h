/* Sorts keys across ranks: all agree on splitters from a sample, and each key goes to its range's rank. */
#ifndef TWINS_SAMPLE_SORT_MPI_H
#define TWINS_SAMPLE_SORT_MPI_H

#include "route_mpi.h"
#include "sample_sort.h"

static inline void sort_with_mpi(MPI_Comm comm, sorter *s) {
    int ranks;
    MPI_Comm_size(comm, &ranks);
    draw_sample(s);
    msv_vec_reserve(&s->samples, ranks * SAMPLES);
    MPI_Allgather(s->sample, SAMPLES, MPI_UINT64_T, s->samples.data, SAMPLES, MPI_UINT64_T, comm);
    s->samples.len = (size_t)ranks * SAMPLES;
    find_homes(s);
    route_with_mpi(comm, &s->keys, s->homes.data, &s->spare, &s->keys);
    sort_locally(s);
}

#endif
