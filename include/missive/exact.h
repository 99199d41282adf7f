/** @file
 * Sums and dot products that are correctly rounded, and so have the same bits whatever the order of the terms
 * and the number of ranks.
 *
 * @code
 * const double energy[4] = {1e16, 1, -1e16, 1};
 * const double total = msv_sum_exact(world, msv_span(energy, 4));
 * const double norm = sqrt(msv_dot_exact(world, msv_span(energy, 4), msv_span(energy, 4)));
 * msv_print(world, "total %g, norm %g\n", total, norm);
 * @endcode
 *
 * The terms are `float` on all ranks or `double` on all, and each rank may have any number of them. The one
 * rounding is to the nearest value of their type, with ties to even; nothing overflows or underflows before
 * it. A NaN, or infinities of both signs, give NaN.
 *
 * `x` and `y` are buffers of this rank's terms, of one type and length. The calls are collective, and return
 * the result as a `double`.
 */
#ifndef MISSIVE_EXACT_H
#define MISSIVE_EXACT_H

#include <missive/buffer.h>

/** Options of an exact sum or dot product. */
typedef struct msv_exact_options {
    MSV_OPTIONS_HEAD_;
    bool as_double; /**< Rounds to `double` even if the terms are `float`. */
} msv_exact_options;

/** `msv_sum_exact(comm, x)` gives every rank the sum of all ranks' elements. */
#define msv_sum_exact(...) MSV_CALL2_(msv_sum_exact_at, msv_exact_options, __VA_ARGS__, )
/** `msv_dot_exact(comm, x, y)` gives every rank the sum of all `x[i] * y[i]`. No product is rounded. */
#define msv_dot_exact(...) MSV_CALL3_(msv_dot_exact_at, msv_exact_options, __VA_ARGS__, )

/** @name The functions behind the macros
 * `options` may be NULL.
 * @{ */
MSV_API double msv_sum_exact_at(msv_comm *comm, msv_buffer x, const msv_exact_options *options,
                                msv_site site);
MSV_API double msv_dot_exact_at(msv_comm *comm, msv_buffer x, msv_buffer y, const msv_exact_options *options,
                                msv_site site);
/** @} */

#endif
