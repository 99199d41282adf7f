/** @file
 * Conversions to and from MPI's handles. This header alone includes `mpi.h`.
 *
 * @code
 * msv_comm *solver = msv_from_mpi(MPI_COMM_WORLD, .name = "solver");
 * MPI_Barrier(msv_to_mpi(solver));
 * msv_comm_free(solver);
 * @endcode
 */
#ifndef MISSIVE_MPI_H
#define MISSIVE_MPI_H

/** @cond */
/* MPI's own C++ bindings would need a library that a C interface does not link. */
#if defined(__cplusplus) && !defined(OMPI_SKIP_MPICXX) && !defined(MPICH_SKIP_MPICXX)
#define OMPI_SKIP_MPICXX 1
#define MPICH_SKIP_MPICXX 1
#endif
/** @endcond */

#include <missive.h>
#include <missive/mpi_layout.h>
#include <mpi.h>

/** `msv_from_mpi(comm)` returns a communicator, for msv_comm_free(), that wraps an MPI intracommunicator. It
 * needs no msv_init(), and is collective over the ranks of `comm` alone. Missive works on a private copy, so
 * its messages never match the program's. */
#define msv_from_mpi(...) MSV_CALL1_(msv_from_mpi_at, msv_comm_options, __VA_ARGS__, )
/** An MPI communicator of the same ranks: the one that was wrapped, or else one that lasts until `comm` is
 * freed. Do not free it on Missive's behalf. Once a process has 64 communicators that span nodes, the first
 * call on a further one is collective. */
#define msv_to_mpi(comm) msv_to_mpi_at(comm, MSV_HERE)
/** The #msv_status of a raw MPI receive, from a pointer to its `MPI_Status`, counted in elements of type `T`.
 * It fails as msv_count_as() does. */
#define msv_status_from_mpi(T, status) msv_status_from_mpi_at(status, sizeof(T), MSV_HERE)

/** @cond */
#ifdef __cplusplus
#undef msv_status_from_mpi
#define msv_status_from_mpi(...) MSV_TYPE_AND_1_(MSV_STATUS_FROM_MPI_, __VA_ARGS__)
#define MSV_STATUS_FROM_MPI_(T, status) msv_status_from_mpi_at(status, sizeof(MSV_BARE_(T)), MSV_HERE)
#endif
/** @endcond */

/** The same status, for MPI's own queries such as `MPI_Get_count`. */
MSV_API MPI_Status msv_status_to_mpi(msv_status status);

/** @name The functions behind the macros
 * @{ */
MSV_API msv_comm *msv_from_mpi_at(MPI_Comm comm, const msv_comm_options *options, msv_site site);
MSV_API MPI_Comm msv_to_mpi_at(const msv_comm *comm, msv_site site);
MSV_API msv_status msv_status_from_mpi_at(const MPI_Status *status, size_t element_size, msv_site site);
/** @} */

#endif
