/* Sends each item to its rank: the step that sample sort and breadth-first search share. */
#ifndef TWINS_ROUTE_MPI_H
#define TWINS_ROUTE_MPI_H

#include "words.h"

#include <mpi.h>
#include <string.h>

/* `spare` is room for the items in order of rank. `into` may be `items`. */
static inline void route_with_mpi(MPI_Comm comm, const words *items, const int *to, words *spare,
                                  words *into) {
    int ranks;
    MPI_Comm_size(comm, &ranks);
    int send_counts[ranks], send_starts[ranks], recv_counts[ranks], recv_starts[ranks];
    memset(send_counts, 0, sizeof send_counts);
    for (size_t i = 0; i < items->len; i++)
        send_counts[to[i]]++;
    MPI_Alltoall(send_counts, 1, MPI_INT, recv_counts, 1, MPI_INT, comm);
    int sent = 0, received = 0;
    for (int rank = 0; rank < ranks; received += recv_counts[rank++]) {
        send_starts[rank] = sent += send_counts[rank];
        recv_starts[rank] = received;
    }
    msv_vec_reserve(spare, sent);
    for (size_t i = items->len; i-- > 0;)
        spare->data[--send_starts[to[i]]] = items->data[i];
    into->len = 0;
    msv_vec_reserve(into, received);
    MPI_Alltoallv(spare->data, send_counts, send_starts, MPI_UINT64_T, into->data, recv_counts, recv_starts,
                  MPI_UINT64_T, comm);
    into->len = (size_t)received;
}

#endif
