/* Preloaded, it makes rank 1's MPI seem GPU-aware, and with TEST_HAS_GPU set its machine seem to have one. */
#include <fcntl.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int MPIX_Query_rocm_support(void); // NOLINT(readability-redundant-declaration): few MPIs declare it

int MPIX_Query_rocm_support(void) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank == 1;
}

int access(const char *name, int type) {
    if (strcmp(name, "/dev/kfd") == 0 || strcmp(name, "/dev/nvidiactl") == 0 || strstr(name, "/dev/dri/") ||
        strcmp(name, "/dev/dxg") == 0)
        return getenv("TEST_HAS_GPU") ? 0 : -1;
    return faccessat(AT_FDCWD, name, type, 0);
}
