/** @file
 * Plans: an exchange that is described once and run many times. Ghosts, halos, tiles and redistribution are
 * all plans, and the arrays are named at each run.
 *
 * @code
 * // Each rank owns two points of a ring, and needs a ghost of the next rank's first.
 * const int first = 2 * msv_rank(world);
 * const int owned[2] = {first, first + 1}, needed[1] = {(first + 2) % (2 * msv_size(world))};
 * double u[3] = {1, 2, 0};
 * msv_plan *ghosts = msv_plan_ghosts(world, msv_span(owned, 2), msv_span(needed, 1));
 * msv_plan_begin(ghosts, msv_span(u, 3));
 * msv_plan_end(ghosts);                             // u[2] has come from its owner
 * msv_plan_reduce(ghosts, msv_span(u, 3), MSV_SUM); // and is now added into it
 * msv_plan_free(ghosts);
 * @endcode
 *
 * Making a plan is collective. A run involves only the ranks that exchange something. It allocates nothing,
 * except that the first of a new kind, such as with more arrays, makes room for the later ones. A constructor
 * keeps none of its arguments, and gives NULL on all ranks if it fails while errors are returned.
 *
 * A constructor returns a new `plan`, for msv_plan_free(). `array` is a contiguous buffer: the source of a
 * run, and its destination unless `.to` is given. `op` is an #msv_op. The other calls but msv_plan_test()
 * return an #msv_status, which after a whole run or an end counts the elements that arrived.
 */
#ifndef MISSIVE_PLAN_H
#define MISSIVE_PLAN_H

#include <missive/layout.h>

/** An exchange that can be run many times. */
typedef struct msv_plan msv_plan;

/** What a plan exchanges with one rank. A rank may appear in several entries: the k-th `send` to it arrives
 * in the k-th `recv` that it lists for this rank, where layouts that are NULL or empty do not count. */
typedef struct msv_plan_entry {
    int peer;               /**< A rank, which may be this one, or #MSV_NOBODY. */
    const msv_layout *send; /**< Counted from the start of the source array. */
    const msv_layout *recv; /**< Counted from the start of the destination array. */
} msv_plan_entry;

/** A list of arrays. */
typedef struct msv_array_list {
    const msv_buffer *arrays; /**< Their descriptors. */
    size_t count;             /**< How many there are. */
} msv_array_list;

/** Options of a run. Arrays are contiguous buffers. */
typedef struct msv_plan_options {
    MSV_OPTIONS_HEAD_;
    msv_buffer to;          /**< The destination. Left out, it is the source array itself. */
    msv_array_list also;    /**< More source arrays, which travel in the same messages. */
    msv_array_list also_to; /**< Their destinations, if `to` is given. */
    size_t width;           /**< Of a plan of ghosts: the elements for each id, 1 if left out. */
    bool backward;          /**< Copies the other way: from `recv` layouts to `send` layouts. */
    msv_combine *combine;   /**< The function of #MSV_CUSTOM: `left` is the owner's value so far. */
    void *context;          /**< Passed to `combine`. */
} msv_plan_options;

/** `msv_arrays(buffer, ...)` lists arrays for `.also` and `.also_to`. */
#define msv_arrays(...) msv_array_list_make(MSV_LISTED_(msv_buffer, __VA_ARGS__))

/** `msv_plan_new(comm, entries, count)` makes a plan from an array of #msv_plan_entry, and checks that the
 * two ends of each agree. All layouts have one element type. */
#define msv_plan_new(...) MSV_CALL3_(msv_plan_new_at, msv_options, __VA_ARGS__, )
/** `msv_plan_ghosts(comm, owned, needed)` makes the plan of an unstructured mesh from global ids, in buffers
 * of any integer type. It serves arrays of any type that hold the owned points and then the needed ones, in
 * the order given. With `.to`, one array holds the owned points and the other the needed ones. */
#define msv_plan_ghosts(...) MSV_CALL3_(msv_plan_ghosts_at, msv_options, __VA_ARGS__, )

/** `msv_plan_run(plan, array)` copies what the `send` layouts name to the `recv` layouts: from owners to
 * their ghosts. */
#define msv_plan_run(...) MSV_CALL2_(msv_plan_run_at, msv_plan_options, __VA_ARGS__, )
/** `msv_plan_reduce(plan, array, op)` goes the other way, and combines each ghost into its owner: in order of
 * the ghosts' ranks, and then of their places. The ghosts keep their values. */
#define msv_plan_reduce(...) MSV_CALL3_(msv_plan_reduce_at, msv_plan_options, __VA_ARGS__, )
/** `msv_plan_begin(plan, array)` starts msv_plan_run(), and waits for no peer. Until the end, leave the
 * elements that are sent unchanged, and those that are received alone. */
#define msv_plan_begin(...) MSV_CALL2_(msv_plan_begin_at, msv_plan_options, __VA_ARGS__, )
/** `msv_plan_reduce_begin(plan, array, op)` starts msv_plan_reduce(). Until the end, leave the ghosts
 * unchanged; the owners are not touched before it. */
#define msv_plan_reduce_begin(...) MSV_CALL3_(msv_plan_reduce_begin_at, msv_plan_options, __VA_ARGS__, )
/** `msv_plan_test(plan)` advances a run that has begun, and says whether its end would need no wait. */
#define msv_plan_test(...) MSV_CALL1_(msv_plan_test_at, msv_options, __VA_ARGS__, )
/** `msv_plan_end(plan)` finishes the run. The status says how much arrived. A begin that failed needs no
 * end, and the runs of its peers fail with #MSV_ERR_PEER. */
#define msv_plan_end(...) MSV_CALL1_(msv_plan_end_at, msv_options, __VA_ARGS__, )
/** `msv_plan_free(plan)` frees a plan that is not running, before or after its communicator. It does not
 * communicate. NULL is legal. */
#define msv_plan_free(...) MSV_CALL1_(msv_plan_free_at, msv_options, __VA_ARGS__, )

/** msv_plan_free() for a destructor, with errors reported at `site`. It first waits for a run that has begun,
 * and leaves a reduction uncombined. If an exception is `unwinding` this rank, it ends the job rather than
 * wait for more than 5 seconds. NULL is legal. */
MSV_API void msv_plan_dispose(msv_plan *plan, bool unwinding, msv_site site);

/** The function behind msv_arrays(), for lists whose length is known only at run time. */
static inline msv_array_list msv_array_list_make(const msv_buffer *arrays, size_t count) {
    const msv_array_list list = {arrays, count};
    return list;
}

/** @name The functions behind the macros
 * `options` may be NULL.
 * @{ */
MSV_API msv_plan *msv_plan_new_at(msv_comm *comm, const msv_plan_entry *entries, size_t count,
                                  const msv_options *options, msv_site site);
MSV_API msv_plan *msv_plan_ghosts_at(msv_comm *comm, msv_buffer owned, msv_buffer needed,
                                     const msv_options *options, msv_site site);
MSV_API msv_status msv_plan_run_at(msv_plan *plan, msv_buffer array, const msv_plan_options *options,
                                   msv_site site);
MSV_API msv_status msv_plan_reduce_at(msv_plan *plan, msv_buffer array, msv_op op,
                                      const msv_plan_options *options, msv_site site);
MSV_API msv_status msv_plan_begin_at(msv_plan *plan, msv_buffer array, const msv_plan_options *options,
                                     msv_site site);
MSV_API msv_status msv_plan_reduce_begin_at(msv_plan *plan, msv_buffer array, msv_op op,
                                            const msv_plan_options *options, msv_site site);
MSV_API bool msv_plan_test_at(msv_plan *plan, const msv_options *options, msv_site site);
MSV_API msv_status msv_plan_end_at(msv_plan *plan, const msv_options *options, msv_site site);
MSV_API msv_status msv_plan_free_at(msv_plan *plan, const msv_options *options, msv_site site);
/** @} */

#endif
