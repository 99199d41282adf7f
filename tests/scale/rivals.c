#include "rivals.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define WORD MPI_INT64_T
#define BLOCK(array) msv_span(j->array, (size_t)j->count)
#define BLOCKS(array) msv_span(j->array, (size_t)j->count *(size_t)j->ranks)
#define ROOM msv_span(j->recv, j->capacity)
#define COUNTS(array) msv_span(j->array, (size_t)j->ranks)
#define OWN_COUNT j->counts[j->rank]
#define OWN_PART msv_span(j->send, (size_t)OWN_COUNT)
#define ALL_PARTS msv_span(j->send, (size_t)(j->displs[j->ranks - 1] + j->counts[j->ranks - 1]))
#define ROOT (j->ranks / 3)

#define PAIR(name, through_missive, through_mpi) \
    static void name##_missive(const job *j) {   \
        through_missive;                         \
    }                                            \
    static void name##_raw(const job *j) {       \
        through_mpi;                             \
    }

static int64_t *broadcast_data(const job *j) {
    return j->rank == ROOT ? j->send : j->recv;
}

/* Where Missive is not given the counts, raw MPI exchanges them first. */
PAIR(barrier, msv_barrier(j->world), (void)j; MPI_Barrier(WORLD))
PAIR(bcast, msv_bcast(j->world, msv_span(broadcast_data(j), (size_t)j->count), .root = ROOT),
     MPI_Bcast(broadcast_data(j), j->count, WORD, ROOT, WORLD))
PAIR(reduce, msv_reduce(j->world, BLOCK(send), BLOCK(recv), MSV_SUM, .root = ROOT),
     MPI_Reduce(j->send, j->recv, j->count, WORD, MPI_SUM, ROOT, WORLD))
PAIR(allreduce, msv_allreduce(j->world, BLOCK(send), BLOCK(recv), MSV_SUM),
     MPI_Allreduce(j->send, j->recv, j->count, WORD, MPI_SUM, WORLD))
PAIR(scan, msv_scan(j->world, BLOCK(send), BLOCK(recv), MSV_SUM),
     MPI_Scan(j->send, j->recv, j->count, WORD, MPI_SUM, WORLD))
PAIR(exscan, msv_exscan(j->world, BLOCK(send), BLOCK(recv), MSV_SUM),
     MPI_Exscan(j->send, j->recv, j->count, WORD, MPI_SUM, WORLD))
PAIR(reduce_scatterv, msv_reduce_scatterv(j->world, ALL_PARTS, msv_span(j->recv, (size_t)OWN_COUNT), MSV_SUM),
     MPI_Allgather(&OWN_COUNT, 1, MPI_INT, j->recv_counts, 1, MPI_INT, WORLD);
     MPI_Reduce_scatter(j->send, j->recv, j->recv_counts, WORD, MPI_SUM, WORLD))
PAIR(reduce_scatter, msv_reduce_scatter(j->world, BLOCKS(send), BLOCK(recv), MSV_SUM),
     MPI_Reduce_scatter_block(j->send, j->recv, j->count, WORD, MPI_SUM, WORLD))
PAIR(gather, msv_gather(j->world, BLOCK(send), ROOM, .root = ROOT),
     MPI_Gather(j->send, j->count, WORD, j->recv, j->count, WORD, ROOT, WORLD))
PAIR(scatter, msv_scatter(j->world, BLOCKS(send), ROOM, .root = ROOT),
     MPI_Scatter(j->send, j->count, WORD, j->recv, j->count, WORD, ROOT, WORLD))
PAIR(allgather, msv_allgather(j->world, BLOCK(send), ROOM),
     MPI_Allgather(j->send, j->count, WORD, j->recv, j->count, WORD, WORLD))
PAIR(alltoall, msv_alltoall(j->world, BLOCKS(send), ROOM),
     MPI_Alltoall(j->send, j->count, WORD, j->recv, j->count, WORD, WORLD))
PAIR(gatherv, msv_gatherv(j->world, OWN_PART, ROOM, .root = ROOT),
     MPI_Gather(&OWN_COUNT, 1, MPI_INT, j->recv_counts, 1, MPI_INT, ROOT, WORLD);
     MPI_Gatherv(j->send, OWN_COUNT, WORD, j->recv, j->recv_counts, j->displs, WORD, ROOT, WORLD))
PAIR(gatherv_given, msv_gatherv(j->world, OWN_PART, ROOM, .root = ROOT, .recv_counts = COUNTS(counts)),
     MPI_Gatherv(j->send, OWN_COUNT, WORD, j->recv, j->counts, j->displs, WORD, ROOT, WORLD))
PAIR(scatterv, msv_scatterv(j->world, ALL_PARTS, ROOM, .root = ROOT, .send_counts = COUNTS(counts)),
     MPI_Scatter(j->counts, 1, MPI_INT, j->recv_counts, 1, MPI_INT, ROOT, WORLD);
     MPI_Scatterv(j->send, j->counts, j->displs, WORD, j->recv, j->recv_counts[0], WORD, ROOT, WORLD))
PAIR(allgatherv, msv_allgatherv(j->world, OWN_PART, ROOM, .recv_counts = COUNTS(counts)),
     MPI_Allgatherv(j->send, OWN_COUNT, WORD, j->recv, j->counts, j->displs, WORD, WORLD))

/* The counts are learnt first, as Missive learns them. */
static void alltoallv_raw(const job *j) {
    MPI_Alltoall(j->send_counts, 1, MPI_INT, j->recv_counts, 1, MPI_INT, WORLD);
    MPI_Request *requests = malloc(2 * (size_t)j->ranks * sizeof(MPI_Request));
    int pending = 0;
    for (int rank = 0, arrived = 0; rank < j->ranks; arrived += j->recv_counts[rank++]) {
        if (j->recv_counts[rank])
            MPI_Irecv(j->recv + arrived, j->recv_counts[rank], WORD, rank, 0, WORLD, &requests[pending++]);
        if (j->send_counts[rank])
            MPI_Isend(j->send + j->send_displs[rank], j->send_counts[rank], WORD, rank, 0, WORLD,
                      &requests[pending++]);
    }
    MPI_Waitall(pending, requests, MPI_STATUSES_IGNORE);
    free(requests);
}

static void alltoallv_missive(const job *j) {
    msv_alltoallv(j->world, msv_span(j->send, NEIGHBOURS), ROOM, .send_counts = COUNTS(send_counts));
}

static void sparse_missive(const job *j) {
    msv_buffer parts[NEIGHBOURS];
    for (int i = 0; i < NEIGHBOURS; i++)
        parts[i] = msv_one(j->send[i]);
    msv_exchange_sparse(j->world, msv_span(j->neighbours, NEIGHBOURS), parts, ROOM);
}

enum { WIDTH = TILE + 2, ELEMENTS = WIDTH * WIDTH };

static void halo_missive(const job *j) {
    memcpy(j->recv, j->send, ELEMENTS * sizeof *j->recv);
    msv_plan_run(j->halo, msv_span(j->recv, ELEMENTS));
}

/* It takes the grid's shape, and works the neighbours out itself. */
static void halo_raw(const job *j) {
    const int rows = j->grid->shape[0];
    const int columns = j->grid->shape[1];
    const int row = j->rank / columns;
    const int column = j->rank % columns;
    const int sides[] = {(row + rows - 1) % rows * columns + column, (row + 1) % rows * columns + column,
                         row * columns + (column + columns - 1) % columns,
                         row * columns + (column + 1) % columns};
    static const int edges[] = {WIDTH + 1, TILE * WIDTH + 1, WIDTH + 1, WIDTH + TILE};
    static const int ghosts[] = {1, (TILE + 1) * WIDTH + 1, WIDTH, WIDTH + TILE + 1};
    memcpy(j->recv, j->send, ELEMENTS * sizeof *j->recv);
    MPI_Datatype lines[2];
    MPI_Request requests[8];
    for (int axis = 0; axis < 2; axis++) {
        MPI_Type_vector(TILE, 1, axis ? WIDTH : 1, WORD, &lines[axis]);
        MPI_Type_commit(&lines[axis]);
    }
    for (int side = 0; side < 4; side++) {
        MPI_Irecv(j->recv + ghosts[side], 1, lines[side / 2], sides[side], side ^ 1, WORLD, &requests[side]);
        MPI_Isend(j->recv + edges[side], 1, lines[side / 2], sides[side], side, WORLD, &requests[4 + side]);
    }
    MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&lines[0]);
    MPI_Type_free(&lines[1]);
}

#define ROW(name, size, count) \
    { #name size, count, name##_missive, name##_raw }

const rival rivals[] = {ROW(barrier, "", 0),
                        ROW(bcast, " 8 B", 1),
                        ROW(bcast, " 16 KiB", LARGE),
                        ROW(reduce, " 8 B", 1),
                        ROW(allreduce, " 8 B", 1),
                        ROW(allreduce, " 16 KiB", LARGE),
                        ROW(scan, " 8 B", 1),
                        ROW(exscan, " 8 B", 1),
                        ROW(reduce_scatter, " 8 B", 1),
                        ROW(reduce_scatterv, " 0-16 B", 1),
                        ROW(gather, " 8 B", 1),
                        ROW(scatter, " 8 B", 1),
                        ROW(allgather, " 8 B", 1),
                        ROW(alltoall, " 8 B", 1),
                        ROW(gatherv, " 0-16 B", 1),
                        {"gatherv 0-16 B, counts given", 1, gatherv_given_missive, gatherv_given_raw},
                        ROW(scatterv, " 0-16 B", 1),
                        ROW(allgatherv, " 0-16 B", 1),
                        ROW(alltoallv, " to 6 ranks", 1),
                        {"sparse exchange with 6 ranks", 1, sparse_missive, alltoallv_raw},
                        ROW(halo, " of 16 x 16", 1)};
const size_t rival_count = sizeof rivals / sizeof *rivals;
