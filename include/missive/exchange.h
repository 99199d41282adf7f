/** @file
 * Exchanges whose partners or sizes change from call to call. Whatever arrives is in order of source rank.
 *
 * @code
 * typedef struct { double x, v; } particle;
 * msv_vec(particle) mine = {0};
 * msv_vec(int) homes = {0};
 * msv_vec_push(&mine, {0.5, 1});
 * msv_vec_push(&homes, (msv_rank(world) + 1) % msv_size(world));
 * msv_route(world, msv_of(mine), msv_of(homes), msv_into(&mine));
 * msv_vec_free(&mine);
 * msv_vec_free(&homes);
 * @endcode
 *
 * Ranks are given in buffers of any integer type. Each may be this rank, may appear several times, and may be
 * #MSV_NOBODY.
 *
 * `send` and `items` hold what this rank gives, and `recv` is filled. `neighbours` and `to` are buffers of
 * ranks. Each call returns an #msv_status that counts all elements that arrived on this rank.
 */
#ifndef MISSIVE_EXCHANGE_H
#define MISSIVE_EXCHANGE_H

#include <missive/buffer.h>

/** Options of msv_exchange_neighbours(). */
typedef struct msv_neighbour_options {
    MSV_OPTIONS_HEAD_;
    msv_buffer from;   /**< The rank that fills each `recv`. Left out, they are the neighbours. */
    msv_buffer counts; /**< Integers that get how many elements arrived in each `recv`. */
} msv_neighbour_options;

/** Options of msv_exchange_sparse() and msv_route(). Both are filled with integers of any type. */
typedef struct msv_sparse_options {
    MSV_OPTIONS_HEAD_;
    msv_buffer sources; /**< Gets the ranks from which any element came, in rising order. */
    msv_buffer counts;  /**< Gets how many elements came from each of those. */
    size_t *senders;    /**< Gets how many such ranks there are. */
} msv_sparse_options;

/** `msv_exchange(comm, send, recv)` takes two arrays of #msv_buffer with an entry for each rank, and gives
 * `send[i]` to rank i. Each `recv[i]` has exactly the size of what rank i sends, or is a vector. */
#define msv_exchange(...) MSV_CALL3_(msv_exchange_at, msv_options, __VA_ARGS__, )
/** `msv_exchange_neighbours(comm, neighbours, send, recv)` takes two arrays of #msv_buffer with an entry for
 * each neighbour. A span in `recv` is a capacity. The k-th buffer that goes to a rank arrives in the k-th
 * that it fills from this one. Only the neighbours take part. */
#define msv_exchange_neighbours(...) \
    MSV_CALL4_(msv_exchange_neighbours_at, msv_neighbour_options, __VA_ARGS__, )
/** `msv_exchange_sparse(comm, to, send, recv)` gives `send[i]`, from an array of #msv_buffer, to rank
 * `to[i]`. All that comes to this rank goes into the one buffer `recv`. It is collective. */
#define msv_exchange_sparse(...) MSV_CALL4_(msv_exchange_sparse_at, msv_sparse_options, __VA_ARGS__, )
/** `msv_route(comm, items, to, recv)` gives element i of `items` to rank `to[i]`, keeping the order of those
 * that go one way. `recv` may be the memory or the vector of `items`. It is collective. */
#define msv_route(...) MSV_CALL4_(msv_route_at, msv_sparse_options, __VA_ARGS__, )

/** @name The functions behind the macros
 * `options` may be NULL.
 * @{ */
MSV_API msv_status msv_exchange_at(msv_comm *comm, const msv_buffer *send, const msv_buffer *recv,
                                   const msv_options *options, msv_site site);
MSV_API msv_status msv_exchange_neighbours_at(msv_comm *comm, msv_buffer neighbours, const msv_buffer *send,
                                              const msv_buffer *recv, const msv_neighbour_options *options,
                                              msv_site site);
MSV_API msv_status msv_exchange_sparse_at(msv_comm *comm, msv_buffer to, const msv_buffer *send,
                                          msv_buffer recv, const msv_sparse_options *options, msv_site site);
MSV_API msv_status msv_route_at(msv_comm *comm, msv_buffer items, msv_buffer to, msv_buffer recv,
                                const msv_sparse_options *options, msv_site site);
/** @} */

#endif
