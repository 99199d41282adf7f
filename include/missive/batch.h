/** @file
 * Batches: any mix of small reductions, allgathers and broadcasts, run as one round of communication.
 *
 * @code
 * double dt = 0.1, energy = 2.5, total_energy = 0;
 * bool stop = false;
 * msv_batch *step = msv_batch_new(world);
 * msv_batch_allreduce(step, msv_one(dt), msv_one(dt), MSV_MIN);
 * msv_batch_allreduce(step, msv_one(energy), msv_one(total_energy), MSV_SUM);
 * msv_batch_bcast(step, msv_one(stop));
 * for (int i = 0; i < 100 && !stop; i++)
 *     msv_batch_run(step);
 * msv_batch_free(step);
 * @endcode
 *
 * Queuing is local. It keeps addresses and lengths, copies values and retains layouts. Running is collective,
 * and every rank must have queued the same operations in the same order. A run reads all sources when it
 * starts, and writes the destinations, in the order queued, when it ends.
 *
 * Where errors are returned, an operation that cannot be queued also fails every run, on all ranks, until the
 * batch is cleared. So it is enough to check the run.
 *
 * `batch` comes from msv_batch_new(). The other arguments of a queuing call are those of the call that it
 * queues. Queuing and clearing return an #msv_code; running and freeing return an #msv_status.
 */
#ifndef MISSIVE_BATCH_H
#define MISSIVE_BATCH_H

#include <missive/collective.h>
#include <missive/reduce.h>

/** A list of operations on one communicator. */
typedef struct msv_batch msv_batch;

/** The most bytes that a batch holds. An allgather counts with the blocks of all ranks. */
#define MSV_BATCH_LIMIT ((size_t)16 << 20)

/** `msv_batch_new(comm)` gives an empty batch, without communicating; NULL if that fails. */
#define msv_batch_new(...) MSV_CALL1_(msv_batch_new_at, msv_options, __VA_ARGS__, )
/** `msv_batch_clear(batch)` empties a batch, and keeps its memory for the next operations. */
#define msv_batch_clear(...) MSV_CALL1_(msv_batch_clear_at, msv_options, __VA_ARGS__, )
/** `msv_batch_free(batch)` frees a batch, before or after its communicator. NULL is legal. */
#define msv_batch_free(...) MSV_CALL1_(msv_batch_free_at, msv_options, __VA_ARGS__, )

/** `msv_batch_allreduce(batch, send, recv, op)` queues an msv_allreduce(), with the same options. */
#define msv_batch_allreduce(...) MSV_CALL4_(msv_batch_allreduce_at, msv_reduce_options, __VA_ARGS__, )
/** `msv_batch_reduce(batch, send, recv, op)` queues an msv_reduce(), with the same options. */
#define msv_batch_reduce(...) MSV_CALL4_(msv_batch_reduce_at, msv_reduce_options, __VA_ARGS__, )
/** `msv_batch_allgather(batch, send, recv)` queues an msv_allgather(). */
#define msv_batch_allgather(...) MSV_CALL3_(msv_batch_allgather_at, msv_options, __VA_ARGS__, )
/** `msv_batch_bcast(batch, data)` queues an msv_bcast() whose length all ranks know. */
#define msv_batch_bcast(...) MSV_CALL2_(msv_batch_bcast_at, msv_root_options, __VA_ARGS__, )
/** `msv_batch_sum_exact(batch, x, result)` queues an msv_sum_exact(). `result` is a `float` or a `double`,
 * and its type is the one rounded to. */
#define msv_batch_sum_exact(...) MSV_CALL3_(msv_batch_sum_exact_at, msv_options, __VA_ARGS__, )
/** `msv_batch_dot_exact(batch, x, y, result)` queues an msv_dot_exact() likewise. */
#define msv_batch_dot_exact(...) MSV_CALL4_(msv_batch_dot_exact_at, msv_options, __VA_ARGS__, )

/** `msv_batch_run(batch)` runs all operations. The status adds up their counts. */
#define msv_batch_run(...) MSV_CALL1_(msv_batch_run_at, msv_options, __VA_ARGS__, )
/** `msv_batch_start(batch)` is the non-blocking form, and gives a request. The sources may be changed at
 * once. The batch and its destinations belong to the request until it is waited for. */
#define msv_batch_start(...) MSV_CALL1_(msv_batch_start_at, msv_options, __VA_ARGS__, )

/** @name The functions behind the macros
 * `options` may be NULL.
 * @{ */
MSV_API msv_batch *msv_batch_new_at(msv_comm *comm, const msv_options *options, msv_site site);
MSV_API msv_code msv_batch_clear_at(msv_batch *batch, const msv_options *options, msv_site site);
MSV_API msv_status msv_batch_free_at(msv_batch *batch, const msv_options *options, msv_site site);
MSV_API msv_code msv_batch_allreduce_at(msv_batch *batch, msv_buffer send, msv_buffer recv, msv_op op,
                                        const msv_reduce_options *options, msv_site site);
MSV_API msv_code msv_batch_reduce_at(msv_batch *batch, msv_buffer send, msv_buffer recv, msv_op op,
                                     const msv_reduce_options *options, msv_site site);
MSV_API msv_code msv_batch_allgather_at(msv_batch *batch, msv_buffer send, msv_buffer recv,
                                        const msv_options *options, msv_site site);
MSV_API msv_code msv_batch_bcast_at(msv_batch *batch, msv_buffer data, const msv_root_options *options,
                                    msv_site site);
MSV_API msv_code msv_batch_sum_exact_at(msv_batch *batch, msv_buffer x, msv_buffer result,
                                        const msv_options *options, msv_site site);
MSV_API msv_code msv_batch_dot_exact_at(msv_batch *batch, msv_buffer x, msv_buffer y, msv_buffer result,
                                        const msv_options *options, msv_site site);
MSV_API msv_status msv_batch_run_at(msv_batch *batch, const msv_options *options, msv_site site);
MSV_API msv_request *msv_batch_start_at(msv_batch *batch, const msv_options *options, msv_site site);
/** @} */

#endif
