/* Gives every rank all ranks' values, when none knows how many the others have. */
#ifndef TWINS_ALLGATHER_MPI_H
#define TWINS_ALLGATHER_MPI_H

#include "allgather.h"

#include <mpi.h>

static inline void allgather_with_mpi(MPI_Comm comm, const doubles *mine, doubles *all) {
    int ranks;
    MPI_Comm_size(comm, &ranks);
    int counts[ranks], starts[ranks];
    const int count = (int)mine->len;
    MPI_Allgather(&count, 1, MPI_INT, counts, 1, MPI_INT, comm);
    all->len = 0;
    int total = 0;
    for (int rank = 0; rank < ranks; total += counts[rank++])
        starts[rank] = total;
    msv_vec_reserve(all, total);
    MPI_Allgatherv(mine->data, count, MPI_DOUBLE, all->data, counts, starts, MPI_DOUBLE, comm);
    all->len = (size_t)total;
}

#endif
