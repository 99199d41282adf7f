/* The program owns MPI, and Missive is a guest in part of it. */
#include "model/ledger.h"

#include <missive/mpi.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#define REQUIRE(condition) ((condition) ? (void)0 : msv_abort(EXIT_FAILURE, "failed: %s", #condition))

/* More than MPICH has communicators, and than a process has descriptors or mappings to leak. */
enum { WRAPS = 10000 };
enum { ADOPTIONS = 2 };

#ifdef __SANITIZE_ADDRESS__
enum { SANITIZED = 1 };
#else
enum { SANITIZED = 0 };
#endif

static ledger account;

static long peak_kib(void) {
    struct rusage usage = {0};
    REQUIRE(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_maxrss;
}

static void wrap_again_and_again(MPI_Comm part, int job_rank, int job_size) {
    ptrdiff_t warm_heap = 0;
    long warm_peak = 0;
    for (int i = 0; i < WRAPS; i++) {
        msv_comm *comm = msv_from_mpi(part, .name = "guest");
        REQUIRE(msv_sum(comm, i) == i * msv_size(comm));
        REQUIRE(msv_job_rank() == job_rank && msv_job_size() == job_size);
        /* With errors returned a free waits for all, so a few in a row leave none unfinished. */
        if (i % (WRAPS / 10) >= WRAPS / 10 - 3)
            msv_on_error(comm, MSV_ERRORS_RETURN);
        REQUIRE(msv_comm_free(comm).error == MSV_OK);
        if (i == WRAPS / 10 - 1) {
            warm_heap = account.bytes;
            warm_peak = peak_kib();
        }
    }
    REQUIRE(account.bytes <= warm_heap);
    /* The sanitizer holds freed blocks back. */
    REQUIRE(SANITIZED || peak_kib() < warm_peak + 1024);
}

/* A rank that spun in MPI would take a core from the others. */
static void sleep_until_all_are_here(void) {
    MPI_Request all_here = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &all_here);
    for (int done = 0; MPI_Test(&all_here, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        (void)nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

int main(int argc, char **argv) {
    ledger_open(&account);
    MPI_Init(&argc, &argv);
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    /* Rank 0 runs another code, and takes no part. */
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank > 0, 0, &part);
    if (rank > 0)
        wrap_again_and_again(part, rank, size);
    MPI_Comm_free(&part);
    sleep_until_all_are_here();

    for (int adoption = 0; adoption < ADOPTIONS; adoption++) {
        msv_comm *world = msv_init(NULL, NULL);
        REQUIRE(msv_sum(msv_dup(world), 1) == size);
        msv_finalize();
    }
    int total = 0;
    MPI_Allreduce(&(int){1}, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    REQUIRE(total == size);
    MPI_Finalize();
    /* A communicator that was left to msv_finalize keeps a block, so that a late call on it is caught. */
    REQUIRE(account.blocks <= ADOPTIONS);
    return 0;
}
