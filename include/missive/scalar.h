/** @file
 * One-line reductions of one value. Every rank gets the result.
 *
 * @code
 * const double dt = msv_min(world, 0.1 / (1 + msv_rank(world)));
 * const int64_t particles = msv_sum(world, 2000000000);
 * if (msv_any(world, dt < 1e-9))
 *     msv_print(world, "%lld particles are too fast\n", (long long)particles);
 * @endcode
 *
 * `x` is this rank's number, and `condition` its truth value. The calls are collective.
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
/** `msv_min(comm, x)` gives the minimum, in the type of `x`. */
#define msv_min(...) MSV_SCALAR_(MSV_MIN, MSV_UNCHANGED_, __VA_ARGS__, )
/** `msv_max(comm, x)` gives the maximum, in the type of `x`. */
#define msv_max(...) MSV_SCALAR_(MSV_MAX, MSV_UNCHANGED_, __VA_ARGS__, )
/** `msv_all(comm, condition)` says whether it holds on every rank. */
#define msv_all(...) MSV_SCALAR_(MSV_LAND, MSV_TRUTH_, __VA_ARGS__, )
/** `msv_any(comm, condition)` says whether it holds on some rank. */
#define msv_any(...) MSV_SCALAR_(MSV_LOR, MSV_TRUTH_, __VA_ARGS__, )

/** @cond */
#define MSV_NEEDS_NUMBER_ \
    "only bool, integers of up to 64 bits, float, double, long double and their complex forms are reduced"
#define MSV_NEEDS_ALLREDUCE_ "an array needs msv_allreduce"

#ifndef __cplusplus
#define MSV_TRUTH_(x) bool
/* Adding an int64_t turns a bit-field into one, and loses nothing of any other type. */
#define MSV_UNCHANGED_(x) \
    MSV_DECAYED_(__builtin_choose_expr(MSV_KIND_OF_(x) == MSV_KIND_OPAQUE, (x) + (int64_t)0, (x)))
/* clang-format off */
#define MSV_AS_STANDARD_(T, standard) T: (standard)0, T _Complex: (standard _Complex)0,
#define MSV_WIDENED_(x) __typeof__(_Generic((x),                                          \
    unsigned char: (uint64_t)0, unsigned short: (uint64_t)0, unsigned: (uint64_t)0,       \
    unsigned long: (uint64_t)0, unsigned long long: (uint64_t)0, long long: (int64_t)0,   \
    MSV_INTERCHANGE_TYPES_(MSV_AS_STANDARD_) default: (x) + (int64_t)0))
/* clang-format on */

/* Each typedef has a block of its own, so that those of a call nested in an argument shadow nothing. */
#define MSV_SCALAR_TYPE_(T)                                                                   \
    ({                                                                                        \
        typedef T msv_t_;                                                                     \
        _Static_assert(MSV_CLASS_OF_(msv_t_) != MSV_CLASS_POINTER_,                           \
                       MSV_NEEDS_ALLREDUCE_ ", and a pointer means nothing on another rank"); \
        _Static_assert(MSV_KIND_OF_(*(msv_t_ *)0) != MSV_KIND_OPAQUE, MSV_NEEDS_NUMBER_);     \
        msv_type_make(MSV_KIND_OF_(*(msv_t_ *)0), sizeof(msv_t_));                            \
    })
#define MSV_SCALAR_(op, result, comm, x, ...)                                                               \
    __extension__({                                                                                         \
        {                                                                                                   \
            typedef __typeof__(__builtin_choose_expr(__builtin_classify_type(x) == MSV_CLASS_POINTER_, (x), \
                                                     0)) msv_t_;                                            \
            _Static_assert(!MSV_DECAYS_(msv_t_), MSV_NEEDS_ALLREDUCE_);                                     \
        }                                                                                                   \
        *(result(x) *)msv_reduce_scalar_at(comm, (result(x)[1]){(x)}, MSV_SCALAR_TYPE_(result(x)), op,      \
                                           MSV_OPTIONS_(msv_options, __VA_ARGS__), MSV_HERE);               \
    })
#endif
/** @endcond */

#endif
