/** @file
 * One-line reductions of one value. Every rank gets the result.
 *
 * @code
 * const double dt = msv_min(world, 0.1 / (1 + msv_rank(world)));
 * const int64_t particles = msv_sum(world, 2000000000);
 * if (msv_any(world, dt < 1e-9))
 *     msv_print(world, "%lld particles are too fast\n", (long long)particles);
 * @endcode
 */
#ifndef MISSIVE_SCALAR_H
#define MISSIVE_SCALAR_H

#include <missive/type.h>

/** The function behind the macros: reduces `*value`, of a scalar type, in place, and gives `value` back.
 * `options` may be NULL. */
MSV_API void *msv_reduce_scalar_at(msv_comm *comm, void *value, msv_type type, msv_op op,
                                   const msv_options *options, msv_site site);

/** `msv_sum(comm, x)` adds numbers. Integers and `bool` are added, and returned, in 64 bits. */
#define msv_sum(...) MSV_SCALAR_(MSV_SUM, MSV_WIDENED_, __VA_ARGS__, )
/** `msv_min(comm, x)` gives the least, in the type of `x`. */
#define msv_min(...) MSV_SCALAR_(MSV_MIN, MSV_UNCHANGED_, __VA_ARGS__, )
/** `msv_max(comm, x)` gives the greatest, in the type of `x`. */
#define msv_max(...) MSV_SCALAR_(MSV_MAX, MSV_UNCHANGED_, __VA_ARGS__, )
/** `msv_all(comm, condition)` says whether it holds on every rank. */
#define msv_all(...) MSV_SCALAR_(MSV_LAND, MSV_TRUTH_, __VA_ARGS__, )
/** `msv_any(comm, condition)` says whether it holds on some rank. */
#define msv_any(...) MSV_SCALAR_(MSV_LOR, MSV_TRUTH_, __VA_ARGS__, )

/** @cond */
#define MSV_TRUTH_(x) bool
#define MSV_UNCHANGED_(x) __typeof__(((void)0, (x)))
#ifndef __cplusplus
/* clang-format off */
#define MSV_WIDENED_(x) __typeof__(_Generic((x),                                            \
    unsigned char: (uint64_t)0, unsigned short: (uint64_t)0, unsigned: (uint64_t)0,         \
    unsigned long: (uint64_t)0, unsigned long long: (uint64_t)0, float: 0.0F, double: 0.0,  \
    long double: 0.0L, float _Complex: (float _Complex)0, double _Complex: (double _Complex)0, \
    long double _Complex: (long double _Complex)0, default: (int64_t)0))
/* clang-format on */
#define MSV_SCALAR_(op, result, comm, x, ...)                                                               \
    __extension__({                                                                                         \
        _Static_assert((op) != MSV_SUM || __builtin_classify_type(x) != 5, "an array needs msv_allreduce"); \
        *(result(x) *)msv_reduce_scalar_at(comm, (result(x)[1]){(x)}, msv_type_of(result(x)), op,           \
                                           MSV_OPTIONS_(msv_options, __VA_ARGS__), MSV_HERE);               \
    })
#endif
/** @endcond */

#endif
