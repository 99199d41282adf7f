/** @file
 * Starting and stopping, and communicators.
 *
 * @code
 * msv_comm *half = msv_split(world, msv_rank(world) % 2, .name = "half");
 * msv_print_all(half, "rank %d of %d\n", msv_rank(half), msv_size(half));
 * msv_comm_free(half);
 * @endcode
 *
 * Making a communicator is collective over `comm`, and returns the new one, for msv_comm_free(). `format` and
 * what follows it are as for `printf`. msv_comm_free() and msv_print_all() return an #msv_status.
 */
#ifndef MISSIVE_COMM_H
#define MISSIVE_COMM_H

#include <limits.h>
#include <missive/core.h>

/** Any source or any tag, in a receive or a probe. */
#define MSV_ANY (INT_MIN + 1)
/** A peer with whom nothing is exchanged; also the colour of a rank that joins no part of a split. */
#define MSV_NOBODY (INT_MIN + 2)

/** Which threads call Missive and MPI. */
typedef enum msv_threads {
    MSV_THREADS_FUNNELED,   /**< Only the one that started it. The default. */
    MSV_THREADS_SINGLE,     /**< The program has no other threads. */
    MSV_THREADS_SERIALIZED, /**< Any, one at a time. */
    MSV_THREADS_MULTIPLE    /**< Any, at once; a communicator's collectives come from one at a time. */
} msv_threads;

/** Options of msv_init(). */
typedef struct msv_init_options {
    MSV_OPTIONS_HEAD_;
    msv_threads threads; /**< The level needed. It is an error if MPI grants less. */
} msv_init_options;

/** Options of the calls that make a communicator. */
typedef struct msv_comm_options {
    MSV_OPTIONS_HEAD_;
    int key;          /**< Orders the ranks of a split; ties keep their order. */
    const char *name; /**< Shown in error messages. It is copied. */
} msv_comm_options;

/** `msv_init(&argc, &argv)` starts MPI, or adopts a running one, and gives the communicator of the whole
 * job. Both arguments may be NULL. */
#define msv_init(...) MSV_CALL2_(msv_init_at, msv_init_options, __VA_ARGS__, )
/** Frees the communicator of msv_init() and all made from it, and stops MPI unless it was adopted. */
#define msv_finalize() msv_finalize_at(MSV_HERE)
/** `msv_split(comm, colour)` gives a communicator of the ranks with the same colour, which is 0 or more;
 * NULL for the colour #MSV_NOBODY. */
#define msv_split(...) MSV_CALL2_(msv_split_at, msv_comm_options, __VA_ARGS__, )
/** `msv_split_node(comm)` gives a communicator of the ranks on this node. */
#define msv_split_node(...) MSV_CALL1_(msv_split_node_at, msv_comm_options, __VA_ARGS__, )
/** `msv_dup(comm)` gives a communicator of the same ranks, whose messages never match those of `comm`. */
#define msv_dup(...) MSV_CALL1_(msv_dup_at, msv_comm_options, __VA_ARGS__, )
/** `msv_comm_free(comm)` frees a communicator, collectively. It waits for no other rank, unless errors
 * are returned. NULL is legal. */
#define msv_comm_free(...) MSV_CALL1_(msv_comm_free_at, msv_options, __VA_ARGS__, )
/** This rank's number in `comm`. */
#define msv_rank(comm) msv_rank_at(comm, MSV_HERE)
/** How many ranks `comm` has. */
#define msv_size(comm) msv_size_at(comm, MSV_HERE)
/** This rank's number in the whole job, for a code that owns only part of it. */
#define msv_job_rank() msv_job_rank_at(MSV_HERE)
/** How many ranks the whole job has. */
#define msv_job_size() msv_job_size_at(MSV_HERE)
/** `msv_abort(status, format, ...)` prints the text with its site and rank, and ends the whole job with that
 * exit status. */
#define msv_abort(status, ...) msv_abort_at(MSV_HERE, status, __VA_ARGS__)
/** `msv_print(comm, format, ...)` prints on rank 0 only. It does not communicate. */
#define msv_print(comm, ...) msv_print_at(comm, MSV_HERE, __VA_ARGS__)
/** `msv_print_all(comm, format, ...)` prints every rank's text, in rank order. It is collective. */
#define msv_print_all(comm, ...) msv_print_all_at(comm, MSV_HERE, __VA_ARGS__)

/** msv_comm_free() for a destructor, with errors reported at `site`. After msv_finalize() it does nothing. If
 * an exception is `unwinding` this rank, it waits for no other, and drops messages that were not received.
 * The communicator of msv_init() is finalized, unless the rank is unwinding. NULL is legal. */
MSV_API void msv_comm_dispose(msv_comm *comm, bool unwinding, msv_site site);
/** Seconds since some fixed moment on this node. The clock never steps back. */
MSV_API double msv_time(void);
/** The thread level in force. */
MSV_API msv_threads msv_thread_level(void);
/** What carries the traffic of `comm`: "self", "node", "mpi" or "node+mpi". */
MSV_API const char *msv_transport(const msv_comm *comm);

/** @name The functions behind the macros
 * `options` may be NULL.
 * @{ */
MSV_API msv_comm *msv_init_at(int *argc, char ***argv, const msv_init_options *options, msv_site site);
MSV_API void msv_finalize_at(msv_site site);
MSV_API msv_comm *msv_split_at(msv_comm *comm, int colour, const msv_comm_options *options, msv_site site);
MSV_API msv_comm *msv_split_node_at(msv_comm *comm, const msv_comm_options *options, msv_site site);
MSV_API msv_comm *msv_dup_at(msv_comm *comm, const msv_comm_options *options, msv_site site);
MSV_API msv_status msv_comm_free_at(msv_comm *comm, const msv_options *options, msv_site site);
MSV_API int msv_rank_at(const msv_comm *comm, msv_site site);
MSV_API int msv_size_at(const msv_comm *comm, msv_site site);
MSV_API int msv_job_rank_at(msv_site site);
MSV_API int msv_job_size_at(msv_site site);
MSV_API void msv_abort_at(msv_site site, int status, const char *format, ...)
    __attribute__((noreturn, format(printf, 3, 4)));
MSV_API void msv_print_at(const msv_comm *comm, msv_site site, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
MSV_API msv_status msv_print_all_at(msv_comm *comm, msv_site site, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/** @} */

#endif
