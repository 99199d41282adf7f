/** @file
 * Reductions over arrays. They are in place when `send` and `recv` start at one address.
 *
 * @code
 * double error[2] = {0.5, 0.25};
 * int worst_rank[2];
 * msv_allreduce(world, msv_span(error, 2), msv_span(error, 2), MSV_MAXLOC,
 *               .owners = msv_span(worst_rank, 2));
 * @endcode
 *
 * `send` is the buffer of this rank's values, which has the same type and length on all ranks. `recv` gets
 * this rank's part of the result, and may be #MSV_NONE away from the root of msv_reduce(). `op` is an
 * #msv_op. The calls are collective, and the blocking ones return an #msv_status that counts the elements of
 * that part.
 */
#ifndef MISSIVE_REDUCE_H
#define MISSIVE_REDUCE_H

#include <missive/buffer.h>

/** Options of a reduction. */
typedef struct msv_reduce_options {
    MSV_OPTIONS_HEAD_;
    int root;               /**< Of msv_reduce(). */
    bool commutes;          /**< `combine` may take ranks in any order. Otherwise they come in rank order. */
    msv_combine *combine;   /**< The function of #MSV_CUSTOM. */
    void *context;          /**< Passed to `combine`. */
    msv_buffer owners;      /**< Integers that get each result's owner, under #MSV_MINLOC and #MSV_MAXLOC. */
    msv_buffer index;       /**< Integers that stand as owner in place of the rank: one, or one an element. */
    msv_buffer recv_counts; /**< Of msv_reduce_scatterv(): integers, one for each rank. */
} msv_reduce_options;

/** `msv_reduce(comm, send, recv, op)` combines all ranks' arrays, element by element, at the root. */
#define msv_reduce(...) MSV_CALL4_(msv_reduce_at, msv_reduce_options, __VA_ARGS__, )
/** `msv_allreduce(comm, send, recv, op)` gives every rank the result, with the same bits. */
#define msv_allreduce(...) MSV_CALL4_(msv_allreduce_at, msv_reduce_options, __VA_ARGS__, )
/** `msv_scan(comm, send, recv, op)` combines the arrays of rank 0 up to this one. */
#define msv_scan(...) MSV_CALL4_(msv_scan_at, msv_reduce_options, __VA_ARGS__, )
/** `msv_exscan(comm, send, recv, op)` leaves out this rank's own. Rank 0 gets the operator's identity (with
 * owner -1), or nothing under #MSV_CUSTOM. */
#define msv_exscan(...) MSV_CALL4_(msv_exscan_at, msv_reduce_options, __VA_ARGS__, )
/** `msv_reduce_scatter(comm, send, recv, op)` cuts the result into equal blocks, one for each rank. */
#define msv_reduce_scatter(...) MSV_CALL4_(msv_reduce_scatter_at, msv_reduce_options, __VA_ARGS__, )
/** `msv_reduce_scatterv(comm, send, recv, op)` cuts it by `.recv_counts`. Left out, a span takes its own
 * length, and vectors take even shares. */
#define msv_reduce_scatterv(...) MSV_CALL4_(msv_reduce_scatterv_at, msv_reduce_options, __VA_ARGS__, )

/** @name Non-blocking forms
 * Each takes the arguments of its blocking form, waits for no peer, and gives a request. Descriptors,
 * options, values and given counts are copied; other memory belongs to the request until it is waited for.
 * @{ */
#define msv_ireduce(...) MSV_CALL4_(msv_ireduce_at, msv_reduce_options, __VA_ARGS__, )
#define msv_iallreduce(...) MSV_CALL4_(msv_iallreduce_at, msv_reduce_options, __VA_ARGS__, )
#define msv_iscan(...) MSV_CALL4_(msv_iscan_at, msv_reduce_options, __VA_ARGS__, )
#define msv_iexscan(...) MSV_CALL4_(msv_iexscan_at, msv_reduce_options, __VA_ARGS__, )
#define msv_ireduce_scatter(...) MSV_CALL4_(msv_ireduce_scatter_at, msv_reduce_options, __VA_ARGS__, )
#define msv_ireduce_scatterv(...) MSV_CALL4_(msv_ireduce_scatterv_at, msv_reduce_options, __VA_ARGS__, )
/** @} */

/** @name The functions behind the macros
 * `options` may be NULL.
 * @{ */
MSV_API msv_status msv_reduce_at(msv_comm *comm, msv_buffer send, msv_buffer recv, msv_op op,
                                 const msv_reduce_options *options, msv_site site);
MSV_API msv_request *msv_ireduce_at(msv_comm *comm, msv_buffer send, msv_buffer recv, msv_op op,
                                    const msv_reduce_options *options, msv_site site);
MSV_API msv_status msv_allreduce_at(msv_comm *comm, msv_buffer send, msv_buffer recv, msv_op op,
                                    const msv_reduce_options *options, msv_site site);
MSV_API msv_request *msv_iallreduce_at(msv_comm *comm, msv_buffer send, msv_buffer recv, msv_op op,
                                       const msv_reduce_options *options, msv_site site);
MSV_API msv_status msv_scan_at(msv_comm *comm, msv_buffer send, msv_buffer recv, msv_op op,
                               const msv_reduce_options *options, msv_site site);
MSV_API msv_request *msv_iscan_at(msv_comm *comm, msv_buffer send, msv_buffer recv, msv_op op,
                                  const msv_reduce_options *options, msv_site site);
MSV_API msv_status msv_exscan_at(msv_comm *comm, msv_buffer send, msv_buffer recv, msv_op op,
                                 const msv_reduce_options *options, msv_site site);
MSV_API msv_request *msv_iexscan_at(msv_comm *comm, msv_buffer send, msv_buffer recv, msv_op op,
                                    const msv_reduce_options *options, msv_site site);
MSV_API msv_status msv_reduce_scatter_at(msv_comm *comm, msv_buffer send, msv_buffer recv, msv_op op,
                                         const msv_reduce_options *options, msv_site site);
MSV_API msv_request *msv_ireduce_scatter_at(msv_comm *comm, msv_buffer send, msv_buffer recv, msv_op op,
                                            const msv_reduce_options *options, msv_site site);
MSV_API msv_status msv_reduce_scatterv_at(msv_comm *comm, msv_buffer send, msv_buffer recv, msv_op op,
                                          const msv_reduce_options *options, msv_site site);
MSV_API msv_request *msv_ireduce_scatterv_at(msv_comm *comm, msv_buffer send, msv_buffer recv, msv_op op,
                                             const msv_reduce_options *options, msv_site site);
/** @} */

#endif
