// A user's program that calls both MPI and Missive.
#include <missive/mpi.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    msv_comm *world = msv_from_mpi(MPI_COMM_WORLD);
    const long long sum = msv_sum(world, rank + 1);
    msv_print(world, "%d ranks add up to %lld\n", msv_size(world), sum);
    msv_comm_free(world);
    MPI_Finalize();
}
