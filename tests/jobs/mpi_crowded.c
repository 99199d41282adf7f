/* Ranks that wrap only their pair still know that the whole job crowds the node. */
#include "ops/call/comm.h"

#include <missive/mpi.h>
#include <sched.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm pair = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &pair);
    msv_comm *comm = msv_from_mpi(pair);
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) >= ranks)
        msv_abort(EXIT_FAILURE, "the job was to have fewer CPUs than ranks");
    if (!comm->host.crowded)
        msv_abort(EXIT_FAILURE, "%d ranks on %d CPUs do not count as crowded", ranks, CPU_COUNT(&cpus));
    msv_comm_free(comm);
    MPI_Comm_free(&pair);
    MPI_Finalize();
    return 0;
}
