/* Searches a graph level by level, sending each edge's end to the rank that owns it. */
#ifndef TWINS_BFS_MPI_H
#define TWINS_BFS_MPI_H

#include "bfs.h"
#include "route_mpi.h"

static inline void search_with_mpi(MPI_Comm comm, search *s) {
    for (;;) {
        int more = expand(s);
        MPI_Allreduce(MPI_IN_PLACE, &more, 1, MPI_INT, MPI_LOR, comm);
        if (!more)
            break;
        route_with_mpi(comm, &s->next, s->owners.data, &s->spare, &s->frontier);
    }
}

#endif
