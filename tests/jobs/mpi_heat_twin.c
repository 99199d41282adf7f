/* Heat diffusion and its plain-MPI twin take up each other's checkpoints, and give the same bits. */
#include "../../examples/twins/heat_missive.h"
#include "../../examples/twins/heat_mpi.h"

int main(int argc, char **argv) {
    msv_comm *world = msv_init(&argc, &argv);
    heat mixed = {.size = 67, .last_step = 4, .checkpoint = "heat.npy"};
    heat_with_mpi(MPI_COMM_WORLD, &mixed);
    mixed.last_step = 8;
    heat_with_missive(world, &mixed);
    mixed.last_step = 12;
    heat_with_mpi(MPI_COMM_WORLD, &mixed);
    heat straight = {.size = 67, .last_step = 12};
    heat_with_missive(world, &straight);
    const bool right = msv_rank(world) != 0 ||
                       (heat_error(&mixed) <= heat_tolerance(&mixed) &&
                        memcmp(mixed.whole.data, straight.whole.data, mixed.whole.len * sizeof(double)) == 0);
    heat_free(&mixed);
    heat_free(&straight);
    msv_finalize();
    return !right;
}
