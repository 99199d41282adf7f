/** @file
 * Collectives that move data. The source sets the count, a span as destination is a capacity, and the
 * status says how much arrived.
 *
 * @code
 * double mine[2] = {1, 2};
 * msv_vec(double) all = {0};
 * msv_vec(int) counts = {0};
 * msv_allgatherv(world, msv_span(mine, 1 + msv_rank(world) % 2), msv_into(&all),
 *                .recv_counts_out = msv_into(&counts));
 * msv_vec_free(&all);
 * msv_vec_free(&counts);
 * @endcode
 *
 * A call is in place when both buffers start at one address, or when one is this rank's own block of the
 * other; a vector may be gathered into itself. Any other overlap of contiguous buffers is an error.
 *
 * `send` is the buffer that this rank gives, `recv` the one that it fills, and `data` is both: the source at
 * the root and the destination elsewhere. The root is rank 0 unless `.root` says otherwise. A rank that has
 * no `send` or no `recv` gives #MSV_NONE. The blocking calls return an #msv_status, except for
 * msv_bcast_string().
 */
#ifndef MISSIVE_COLLECTIVE_H
#define MISSIVE_COLLECTIVE_H

#include <missive/buffer.h>

/** Options of a rooted collective. */
typedef struct msv_root_options {
    MSV_OPTIONS_HEAD_;
    int root; /**< The rank that has, or gets, the whole. */
} msv_root_options;

/** Options of the v-forms. Counts and displacements are in elements, one for each rank, in buffers of any
 * integer type. Those of a side that this rank does not have, or that has one block, are ignored. */
typedef struct msv_counts_options {
    MSV_OPTIONS_HEAD_;
    int root;                   /**< Of msv_gatherv() and msv_scatterv(). */
    msv_buffer send_counts;     /**< Left out, `send` is cut evenly and the first ranks get the remainder. */
    msv_buffer send_displs;     /**< Left out, the blocks follow each other. */
    msv_buffer recv_counts;     /**< Left out, they are learnt. Given, they are checked. */
    msv_buffer recv_displs;     /**< Left out, the blocks follow each other. */
    msv_buffer recv_counts_out; /**< Gets the count that came from each rank. */
    msv_buffer recv_displs_out; /**< Gets where each rank's block went. */
} msv_counts_options;

/** `msv_barrier(comm)` returns once every rank has called it. */
#define msv_barrier(...) MSV_CALL1_(msv_barrier_at, msv_options, __VA_ARGS__, )
/** `msv_bcast(comm, data)` copies the root's data to all. Spans have one length; a vector given with
 * msv_into() is sent at the root and learns its length elsewhere. */
#define msv_bcast(...) MSV_CALL2_(msv_bcast_at, msv_root_options, __VA_ARGS__, )
/** `msv_gather(comm, send, recv)` collects equal blocks at the root, in rank order. */
#define msv_gather(...) MSV_CALL3_(msv_gather_at, msv_root_options, __VA_ARGS__, )
/** `msv_allgather(comm, send, recv)` collects equal blocks on every rank. */
#define msv_allgather(...) MSV_CALL3_(msv_allgather_at, msv_options, __VA_ARGS__, )
/** `msv_scatter(comm, send, recv)` cuts the root's `send` into equal blocks, one for each rank. */
#define msv_scatter(...) MSV_CALL3_(msv_scatter_at, msv_root_options, __VA_ARGS__, )
/** `msv_alltoall(comm, send, recv)` cuts each `send` into equal blocks, and gives block i to rank i. */
#define msv_alltoall(...) MSV_CALL3_(msv_alltoall_at, msv_options, __VA_ARGS__, )
/** `msv_gatherv(comm, send, recv)` is msv_gather() with blocks of any size. */
#define msv_gatherv(...) MSV_CALL3_(msv_gatherv_at, msv_counts_options, __VA_ARGS__, )
/** `msv_allgatherv(comm, send, recv)` is msv_allgather() with blocks of any size. */
#define msv_allgatherv(...) MSV_CALL3_(msv_allgatherv_at, msv_counts_options, __VA_ARGS__, )
/** `msv_scatterv(comm, send, recv)` is msv_scatter() with the root's `.send_counts`. */
#define msv_scatterv(...) MSV_CALL3_(msv_scatterv_at, msv_counts_options, __VA_ARGS__, )
/** `msv_alltoallv(comm, send, recv)` is msv_alltoall() with each rank's `.send_counts`. */
#define msv_alltoallv(...) MSV_CALL3_(msv_alltoallv_at, msv_counts_options, __VA_ARGS__, )
/** `msv_bcast_string(comm, text)` gives every rank a copy of the root's string, to be freed with msv_free().
 * Elsewhere `text` is ignored. */
#define msv_bcast_string(...) MSV_CALL2_(msv_bcast_string_at, msv_root_options, __VA_ARGS__, )

/** @name Non-blocking forms
 * Each takes the arguments of its blocking form, waits for no peer, and gives a request. Descriptors,
 * options, values and given counts are copied; other memory belongs to the request until it is waited for.
 * @{ */
#define msv_ibarrier(...) MSV_CALL1_(msv_ibarrier_at, msv_options, __VA_ARGS__, )
#define msv_ibcast(...) MSV_CALL2_(msv_ibcast_at, msv_root_options, __VA_ARGS__, )
#define msv_igather(...) MSV_CALL3_(msv_igather_at, msv_root_options, __VA_ARGS__, )
#define msv_iallgather(...) MSV_CALL3_(msv_iallgather_at, msv_options, __VA_ARGS__, )
#define msv_iscatter(...) MSV_CALL3_(msv_iscatter_at, msv_root_options, __VA_ARGS__, )
#define msv_ialltoall(...) MSV_CALL3_(msv_ialltoall_at, msv_options, __VA_ARGS__, )
#define msv_igatherv(...) MSV_CALL3_(msv_igatherv_at, msv_counts_options, __VA_ARGS__, )
#define msv_iallgatherv(...) MSV_CALL3_(msv_iallgatherv_at, msv_counts_options, __VA_ARGS__, )
#define msv_iscatterv(...) MSV_CALL3_(msv_iscatterv_at, msv_counts_options, __VA_ARGS__, )
#define msv_ialltoallv(...) MSV_CALL3_(msv_ialltoallv_at, msv_counts_options, __VA_ARGS__, )
/** @} */

/** @name The functions behind the macros
 * `options` may be NULL.
 * @{ */
MSV_API msv_status msv_barrier_at(msv_comm *comm, const msv_options *options, msv_site site);
MSV_API msv_request *msv_ibarrier_at(msv_comm *comm, const msv_options *options, msv_site site);
MSV_API msv_status msv_bcast_at(msv_comm *comm, msv_buffer data, const msv_root_options *options,
                                msv_site site);
MSV_API msv_request *msv_ibcast_at(msv_comm *comm, msv_buffer data, const msv_root_options *options,
                                   msv_site site);
MSV_API msv_status msv_gather_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                 const msv_root_options *options, msv_site site);
MSV_API msv_request *msv_igather_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                    const msv_root_options *options, msv_site site);
MSV_API msv_status msv_allgather_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                    const msv_options *options, msv_site site);
MSV_API msv_request *msv_iallgather_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                       const msv_options *options, msv_site site);
MSV_API msv_status msv_scatter_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                  const msv_root_options *options, msv_site site);
MSV_API msv_request *msv_iscatter_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                     const msv_root_options *options, msv_site site);
MSV_API msv_status msv_alltoall_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                   const msv_options *options, msv_site site);
MSV_API msv_request *msv_ialltoall_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                      const msv_options *options, msv_site site);
MSV_API msv_status msv_gatherv_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                  const msv_counts_options *options, msv_site site);
MSV_API msv_request *msv_igatherv_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                     const msv_counts_options *options, msv_site site);
MSV_API msv_status msv_allgatherv_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                     const msv_counts_options *options, msv_site site);
MSV_API msv_request *msv_iallgatherv_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                        const msv_counts_options *options, msv_site site);
MSV_API msv_status msv_scatterv_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                   const msv_counts_options *options, msv_site site);
MSV_API msv_request *msv_iscatterv_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                      const msv_counts_options *options, msv_site site);
MSV_API msv_status msv_alltoallv_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                    const msv_counts_options *options, msv_site site);
MSV_API msv_request *msv_ialltoallv_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                       const msv_counts_options *options, msv_site site);
MSV_API char *msv_bcast_string_at(msv_comm *comm, const char *text, const msv_root_options *options,
                                  msv_site site);
/** @} */

#endif
