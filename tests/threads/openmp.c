/* OpenMP threads in each rank of a real job. */
#include "support/workload.h"

#include <omp.h>
#include <stdlib.h>

enum { THREADS = 3 };

int main(int argc, char **argv) {
    msv_comm *world = msv_init(&argc, &argv, .threads = MSV_THREADS_MULTIPLE);
    msv_comm *comms[THREADS];
    for (int thread = 0; thread < THREADS; thread++)
        comms[thread] = msv_dup(world);
    uint64_t serials = 0;
    omp_set_dynamic(0);
#pragma omp parallel num_threads(THREADS) reduction(+ : serials)
    {
        const int thread = omp_get_thread_num();
        require(omp_get_num_threads() == THREADS);
        workload_in_a_thread(comms[thread], thread);
        serials += workload_any_source(world, thread, THREADS);
    }
    require(serials == workload_serials(world, THREADS));
    msv_barrier(world);
    msv_print(world, "all results were right on %s\n", msv_transport(world));
    msv_finalize();
    return EXIT_SUCCESS;
}
