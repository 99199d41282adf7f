/* unloading LIBRARY: an MPI program loads Missive as a module, and unloads it before MPI_Finalize. */
#include "support/tasks.h"

#include <dlfcn.h>
#include <missive.h>
#include <missive/mpi.h>
#include <stdlib.h>
#include <unistd.h>

#define FIND(library, function) (__extension__(__typeof__(function) *) dlsym(library, #function))

static bool use_and_unload(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return false;
    msv_comm *world = FIND(library, msv_from_mpi_at)(MPI_COMM_WORLD, NULL, MSV_HERE);
    FIND(library, msv_barrier_at)(world, NULL, MSV_HERE);
    const bool has_thread = progress_thread_id();
    FIND(library, msv_comm_free_at)(world, NULL, MSV_HERE);
    return dlclose(library) == 0 && has_thread;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    for (int time = 0; time < 2; time++)
        if (argc != 2 || !use_and_unload(argv[1]))
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
