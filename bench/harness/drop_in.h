/* Racing the drop-in against the MPI below it, in one process. The tool loads it privately, and its loops
 * make their MPI calls through a table, which costs what a call into a shared library does. */
#ifndef BENCH_HARNESS_DROP_IN_H
#define BENCH_HARNESS_DROP_IN_H

#include "harness/job.h"

extern bool bench_has_drop_in;

/* Before MPI starts. It refuses if that fails. */
void bench_drop_in_load(void);
/* Points the table at the drop-in, or back at MPI. */
void bench_drop_in_choose(bool served);

#if MSV_HAVE_MPI
/* clang-format off */
#define BENCH_MPI_CALLS(X) \
    X(Allgather) X(Allgatherv) X(Allreduce) X(Alltoall) X(Alltoallv) X(Barrier) \
    X(Bcast) X(Cart_create) X(Comm_dup) X(Comm_free) X(Comm_split) X(Exscan) \
    X(Gather) X(Gatherv) X(Iallgather) X(Iallgatherv) X(Iallreduce) X(Ialltoall) \
    X(Ialltoallv) X(Ibarrier) X(Ibcast) X(Iexscan) X(Igather) X(Igatherv) \
    X(Irecv) X(Ireduce) X(Ireduce_scatter) X(Ireduce_scatter_block) X(Iscan) X(Iscatter) \
    X(Iscatterv) X(Isend) X(Recv) X(Reduce) X(Reduce_scatter) X(Reduce_scatter_block) \
    X(Scan) X(Scatter) X(Scatterv) X(Send) X(Test) X(Testall) \
    X(Testany) X(Testsome) X(Wait) X(Waitall) X(Waitany) X(Waitsome) \
    X(Init_thread) X(Finalize)
/* clang-format on */

typedef struct bench_mpi_calls {
#define BENCH_MPI_POINTER(name) __typeof__(PMPI_##name) *name;
    BENCH_MPI_CALLS(BENCH_MPI_POINTER)
#undef BENCH_MPI_POINTER
} bench_mpi_calls;

extern bench_mpi_calls bench_mpi;
#endif

#endif
