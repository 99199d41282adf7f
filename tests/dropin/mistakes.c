/* A plain MPI program for two ranks that makes the mistake its argument names. #line fixes the sites. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *scene;
static int rank, data[4] = {1, 2, 3, 4};

#define IS(name) (strcmp(scene, name) == 0)

/* It is exported, so that a stripped program still names it. */
void first_rank(void);
void first_rank(void) {
    static MPI_Request request;
    /* clang-format off */
#line 11 "first.c"
    if (IS("rank")) MPI_Send(data, 1, MPI_INT, 2, 0, MPI_COMM_WORLD);
    if (IS("null")) MPI_Barrier(MPI_COMM_NULL);
    if (IS("disagree") || IS("constructor")) MPI_Barrier(MPI_COMM_WORLD);
    if (IS("deadlock")) MPI_Recv(data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < 3 && (IS("truncate") || IS("types") || IS("unreceived") || IS("unsafe")); i++)
        MPI_Send(data, 2, MPI_INT, 1, 0, MPI_COMM_WORLD);
    if (IS("leak") || IS("changed")) MPI_Isend(data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    if (IS("changed")) data[0]++, MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (IS("short") || IS("bcast_types")) MPI_Bcast(data, 2, MPI_INT, 0, MPI_COMM_WORLD);
    if (IS("gather")) MPI_Gather(&(int){7}, 1, MPI_INT, data, 2, MPI_INT, 0, MPI_COMM_WORLD);
    if (IS("unsafe")) MPI_Barrier(MPI_COMM_WORLD);
    if (IS("short_block")) MPI_Gather((int[]){6, 7}, 2, MPI_INT, data, 2, MPI_INT, 0, MPI_COMM_WORLD);
    /* clang-format on */
    printf("first has %d %d %d %d\n", data[0], data[1], data[2], data[3]);
}

static void second_rank(void) {
    MPI_Comm comm;
    memset(data, 0, sizeof data);
    /* clang-format off */
#line 21 "second.c"
    if (IS("disagree")) MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (IS("constructor")) MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm);
    if (IS("deadlock") || IS("truncate") || IS("leak") || IS("changed"))
        MPI_Recv(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (IS("unsafe")) MPI_Barrier(MPI_COMM_WORLD);
    for (volatile int i = 0; i < 3 && (IS("types") || IS("unsafe")); i++)
        MPI_Recv(data, 2, IS("types") ? MPI_FLOAT : MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (IS("short")) MPI_Bcast(data, 4, MPI_INT, 0, MPI_COMM_WORLD);
    if (IS("bcast_types")) MPI_Bcast(data, 2, MPI_FLOAT, 0, MPI_COMM_WORLD);
    if (IS("gather") || IS("short_block")) MPI_Gather(&(int){8}, 1, MPI_INT, NULL, 0, MPI_INT, 0, MPI_COMM_WORLD);
    /* clang-format on */
    printf("second has %d %d %d %d\n", data[0], data[1], data[2], data[3]);
}

int main(int argc, char **argv) {
    scene = argc > 1 ? argv[1] : "";
    if (IS("early"))
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (IS("alias"))
        MPI_Allgather(&data[rank], 1, MPI_INT, data, 1, MPI_INT, MPI_COMM_WORLD);
    (rank == 0 ? first_rank : second_rank)();
    return IS("unfinalized") ? EXIT_SUCCESS : MPI_Finalize();
}
