/* Sends the MPI calls of the timed loops through the table of harness/drop_in.h. */
#ifndef BENCH_COMPARE_MPI_CALLS_H
#define BENCH_COMPARE_MPI_CALLS_H

#include "harness/drop_in.h"

#define MPI_Allgather bench_mpi.Allgather
#define MPI_Allgatherv bench_mpi.Allgatherv
#define MPI_Allreduce bench_mpi.Allreduce
#define MPI_Alltoall bench_mpi.Alltoall
#define MPI_Alltoallv bench_mpi.Alltoallv
#define MPI_Barrier bench_mpi.Barrier
#define MPI_Bcast bench_mpi.Bcast
#define MPI_Cart_create bench_mpi.Cart_create
#define MPI_Comm_dup bench_mpi.Comm_dup
#define MPI_Comm_free bench_mpi.Comm_free
#define MPI_Comm_split bench_mpi.Comm_split
#define MPI_Exscan bench_mpi.Exscan
#define MPI_Gather bench_mpi.Gather
#define MPI_Gatherv bench_mpi.Gatherv
#define MPI_Iallgather bench_mpi.Iallgather
#define MPI_Iallgatherv bench_mpi.Iallgatherv
#define MPI_Iallreduce bench_mpi.Iallreduce
#define MPI_Ialltoall bench_mpi.Ialltoall
#define MPI_Ialltoallv bench_mpi.Ialltoallv
#define MPI_Ibarrier bench_mpi.Ibarrier
#define MPI_Ibcast bench_mpi.Ibcast
#define MPI_Iexscan bench_mpi.Iexscan
#define MPI_Igather bench_mpi.Igather
#define MPI_Igatherv bench_mpi.Igatherv
#define MPI_Irecv bench_mpi.Irecv
#define MPI_Ireduce bench_mpi.Ireduce
#define MPI_Ireduce_scatter bench_mpi.Ireduce_scatter
#define MPI_Ireduce_scatter_block bench_mpi.Ireduce_scatter_block
#define MPI_Iscan bench_mpi.Iscan
#define MPI_Iscatter bench_mpi.Iscatter
#define MPI_Iscatterv bench_mpi.Iscatterv
#define MPI_Isend bench_mpi.Isend
#define MPI_Recv bench_mpi.Recv
#define MPI_Reduce bench_mpi.Reduce
#define MPI_Reduce_scatter bench_mpi.Reduce_scatter
#define MPI_Reduce_scatter_block bench_mpi.Reduce_scatter_block
#define MPI_Scan bench_mpi.Scan
#define MPI_Scatter bench_mpi.Scatter
#define MPI_Scatterv bench_mpi.Scatterv
#define MPI_Send bench_mpi.Send
#define MPI_Test bench_mpi.Test
#define MPI_Testall bench_mpi.Testall
#define MPI_Testany bench_mpi.Testany
#define MPI_Testsome bench_mpi.Testsome
#define MPI_Wait bench_mpi.Wait
#define MPI_Waitall bench_mpi.Waitall
#define MPI_Waitany bench_mpi.Waitany
#define MPI_Waitsome bench_mpi.Waitsome

#endif
