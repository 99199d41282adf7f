/* SMPI's own forms of these calls send a message for each pair of ranks, which no real MPI does. These stand
 * in for them, under Missive and under raw MPI alike. */
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* The hosts of cluster.xml differ by their numbers. */
int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm) {
    (void)split_type, (void)info;
    char host[MPI_MAX_PROCESSOR_NAME];
    int length = 0;
    MPI_Get_processor_name(host, &length);
    return MPI_Comm_split(comm, (int)strtol(host + strcspn(host, "0123456789"), NULL, 10), key, newcomm);
}

enum { TAG = 999 };

/* Sends to the rank `distance` above, and says whether there was one as far below to receive from. */
static bool shift(const void *send, void *recv, int count, MPI_Datatype type, int distance, MPI_Comm comm) {
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    MPI_Sendrecv(send, count, type, rank + distance < ranks ? rank + distance : MPI_PROC_NULL, TAG, recv,
                 count, type, rank >= distance ? rank - distance : MPI_PROC_NULL, TAG, comm,
                 MPI_STATUS_IGNORE);
    return rank >= distance;
}

/* Each step doubles the run of ranks that a rank's total covers. */
static int scan(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                bool exclusive) {
    int ranks = 0;
    int size = 0;
    MPI_Comm_size(comm, &ranks);
    MPI_Type_size(type, &size);
    const size_t bytes = (size_t)count * (size_t)size;
    char *total = malloc(2 * bytes);
    if (!total)
        return MPI_Abort(comm, EXIT_FAILURE);
    char *lower = total + bytes;
    memcpy(total, send, bytes);
    if (!exclusive)
        memcpy(recv, send, bytes);
    for (int distance = 1; distance < ranks; distance *= 2) {
        if (!shift(total, lower, count, type, distance, comm))
            continue;
        MPI_Reduce_local(lower, total, count, type, op);
        if (exclusive && distance == 1)
            memcpy(recv, lower, bytes);
        else
            MPI_Reduce_local(lower, recv, count, type, op);
    }
    free(total);
    return MPI_SUCCESS;
}

int MPI_Scan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
    return scan(sendbuf, recvbuf, count, datatype, op, comm, false);
}

int MPI_Exscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
               MPI_Comm comm) {
    return scan(sendbuf, recvbuf, count, datatype, op, comm, true);
}
