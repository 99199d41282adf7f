/* The ranks that run the tool, and the steps that they take together outside the timing. */
#ifndef BENCH_HARNESS_JOB_H
#define BENCH_HARNESS_JOB_H

#include "base/compiler.h"

#include <missive.h>

#if MSV_HAVE_MPI
#include <missive/mpi.h>
/* Its arguments, in a build with MPI; otherwise nothing. */
#define BENCH_IF_MPI(...) __VA_ARGS__
#define BENCH_MPI_OR_NULL(function) function

/* MPI_STATUSES_IGNORE, hidden from GCC, which takes MPICH's for an array that is too short. */
static inline MPI_Status *bench_no_statuses(void) {
    MPI_Status *volatile none = MPI_STATUSES_IGNORE; /* NOLINT(performance-no-int-to-ptr): MPICH's */
    return none;
}
#else
#define BENCH_IF_MPI(...)
#define BENCH_MPI_OR_NULL(function) NULL
#endif

typedef struct bench_job_facts {
    msv_comm *world; /* the ranks of MPI_COMM_WORLD; NULL until the job starts */
    int rank, size;
    BENCH_IF_MPI(MPI_Comm awake;) /* all of them, unless some are sleepers */
    double mpi_init_seconds;
    double missive_init_seconds; /* what msv_init() took after that */
    size_t memory;               /* the most that a rank may allocate; the same on all */
} bench_job_facts;

extern bench_job_facts bench_job;

/* Exit statuses. */
enum { BENCH_FAILED = 1, BENCH_MISUSED = 2 };

/* The rank that a launcher gave this process, known without MPI; -1 if none started it. */
long bench_launcher_rank(void);

/* With `threads`, several may call MPI and Missive at once. */
void bench_job_start(bool threads);
/* Stops the job, if it was started, and ends the process. Collective. */
_Noreturn void bench_exit(int status);
/* For a mistake that every rank sees: rank 0 prints it as one line, and all exit with BENCH_MISUSED. */
_Noreturn void bench_refuse(const char *format, ...) MSV_PRINTF(1, 2);
/* One line on rank 0's standard error. */
void bench_warn(const char *format, ...) MSV_PRINTF(1, 2);

/* These are collective. They go through MPI, so that a verdict on Missive does not rest on Missive. */
void bench_sync(void);
/* Replaces each value by its greatest over the ranks. */
void bench_greatest(double *values, size_t count);
/* The highest rank on which `condition` holds, or -1. */
int bench_rank_where(bool condition);

#endif
