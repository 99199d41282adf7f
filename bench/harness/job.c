#include "harness/job.h"

#include "harness/drop_in.h"
#include "harness/progress.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bench_job_facts bench_job = {.size = 1};

long bench_launcher_rank(void) {
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    for (size_t i = 0; i < MSV_LENGTH(variables); i++) {
        const char *rank = getenv(variables[i]);
        if (rank)
            return strtol(rank, NULL, 10);
    }
    return -1;
}

/* Half of a node's memory, shared evenly, on the node where that is least. */
static size_t memory_share(void) {
    int neighbours = 1;
#if MSV_HAVE_MPI
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    MPI_Comm_free(&node);
#endif
    double negated = -(double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / 2 / neighbours;
    bench_greatest(&negated, 1);
    return (size_t)-negated;
}

void bench_job_start(bool threads) {
    const double start = msv_time();
#if MSV_HAVE_MPI
    int granted = 0;
    bench_mpi.Init_thread(NULL, NULL, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &granted);
    bench_job.awake = MPI_COMM_WORLD;
#endif
    const double between = msv_time();
    bench_job.world = msv_init(NULL, NULL, .threads = threads ? MSV_THREADS_MULTIPLE : MSV_THREADS_FUNNELED);
    bench_job.missive_init_seconds = msv_time() - between;
    bench_job.mpi_init_seconds = between - start;
    bench_job.rank = msv_rank(bench_job.world);
    bench_job.size = msv_size(bench_job.world);
    bench_job.memory = memory_share();
}

void bench_exit(int status) {
    bench_progress_clear();
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == 0) {
        bench_warn("cannot write to standard output: %s", strerror(errno));
        status = BENCH_FAILED;
    }
    if (bench_job.world) {
        msv_finalize();
        BENCH_IF_MPI(bench_mpi.Finalize();)
    }
    exit(status);
}

MSV_PRINTF(1, 0) static void print_line(const char *format, va_list arguments) {
    if (bench_job.rank != 0)
        return;
    char text[1024];
    (void)vsnprintf(text, sizeof text, format, arguments);
    /* Quoted input must not break the line or drive the terminal. */
    for (char *letter = text; *letter; letter++)
        if (iscntrl((unsigned char)*letter))
            *letter = '?';
    bench_progress_clear();
    (void)fprintf(stderr, "missive-bench: %s\n", text);
}

void bench_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void bench_refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    bench_exit(BENCH_MISUSED);
}

void bench_sync(void) {
    BENCH_IF_MPI(MPI_Barrier(bench_job.awake);)
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI writes the values. */
void bench_greatest(double *values, size_t count) {
#if MSV_HAVE_MPI
    MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_DOUBLE, MPI_MAX, bench_job.awake);
#else
    (void)values;
    (void)count;
#endif
}

int bench_rank_where(bool condition) {
    double rank = condition ? bench_job.rank : -1;
    bench_greatest(&rank, 1);
    return (int)rank;
}
