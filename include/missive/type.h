/** @file
 * Element types and reduction operators. A type is a kind and a size, so `long` equals `long long`
 * where their sizes do, and structs match by size.
 *
 * @code
 * msv_type real = msv_type_of(double);
 * printf("%u bytes each\n", (unsigned)real.size);
 * @endcode
 */
#ifndef MISSIVE_TYPE_H
#define MISSIVE_TYPE_H

#include <limits.h>
#include <missive/core.h>

/** What the bytes of an element mean. */
typedef enum msv_kind {
    MSV_KIND_BYTES,    /**< Untyped: matches anything of the same length. */
    MSV_KIND_OPAQUE,   /**< A struct, a union or an array row: matches by size. */
    MSV_KIND_BOOL,     /**< `bool`. */
    MSV_KIND_SIGNED,   /**< A signed integer. */
    MSV_KIND_UNSIGNED, /**< An unsigned integer. */
    MSV_KIND_REAL,     /**< `float`, `double` or `long double`. */
    MSV_KIND_COMPLEX   /**< Their complex forms. */
} msv_kind;

/** The type of an element. */
typedef struct msv_type {
    uint32_t size; /**< In bytes; 0 stands for an element of 4 GiB or more, which is refused. */
    uint8_t kind;  /**< An #msv_kind. */
    uint8_t row;   /**< Of an array row, a code for its innermost elements; otherwise 0. */
} msv_type;

/** @cond */
#define MSV_ROW_CODE_(kind, size) ((size_t)(kind) | (size) % 32 << 3)
/** @endcond */

/** How a reduction combines elements. Integers wrap, NaN wins min and max, and -0 is below +0. */
typedef enum msv_op {
    MSV_SUM = 1, /**< Integers, reals and complex numbers. */
    MSV_PROD,    /**< The same. */
    MSV_MIN,     /**< Integers, reals and `bool`. */
    MSV_MAX,     /**< The same. */
    MSV_LAND,    /**< Logical and, of integers and `bool`: gives 0 or 1. */
    MSV_LOR,     /**< Logical or. */
    MSV_LXOR,    /**< Logical exclusive or. */
    MSV_BAND,    /**< Bitwise and, of integers, `bool` and bytes. */
    MSV_BOR,     /**< Bitwise or. */
    MSV_BXOR,    /**< Bitwise exclusive or. */
    MSV_MINLOC,  /**< The minimum, and its owner in `.owners`. Ties go to the lowest owner. */
    MSV_MAXLOC,  /**< The maximum, likewise. */
    MSV_CUSTOM   /**< The function in `.combine`, on any type. */
} msv_op;

/** A program's own operator: sets `right[i]` to `left[i]` combined with `right[i]`, where `left` comes
 * from lower ranks. It must be associative, and must not call Missive. */
typedef void msv_combine(const void *left, void *right, size_t count, void *context);

#ifndef __cplusplus
/** @cond */
#define MSV_SAME_(a, b) __builtin_types_compatible_p(a, b)

/* An array classifies as a pointer too, but only a pointer keeps its type through a comma. */
#define MSV_IS_POINTER_(x) \
    (__builtin_classify_type(x) == 5 && MSV_SAME_(__typeof__(x), __typeof__(((void)0, (x)))))

/* clang-format off */
#define MSV_KIND_OF_(x) _Generic((x),                                                                  \
    bool: MSV_KIND_BOOL, char: (CHAR_MIN < 0 ? MSV_KIND_SIGNED : MSV_KIND_UNSIGNED),                   \
    signed char: MSV_KIND_SIGNED, short: MSV_KIND_SIGNED, int: MSV_KIND_SIGNED, long: MSV_KIND_SIGNED, \
    long long: MSV_KIND_SIGNED, unsigned char: MSV_KIND_UNSIGNED, unsigned short: MSV_KIND_UNSIGNED,   \
    unsigned: MSV_KIND_UNSIGNED, unsigned long: MSV_KIND_UNSIGNED,                                     \
    unsigned long long: MSV_KIND_UNSIGNED, float: MSV_KIND_REAL, double: MSV_KIND_REAL,                \
    long double: MSV_KIND_REAL, float _Complex: MSV_KIND_COMPLEX, double _Complex: MSV_KIND_COMPLEX,   \
    long double _Complex: MSV_KIND_COMPLEX, default: MSV_KIND_OPAQUE)
/* clang-format on */

/* The `row` of x's type. Each step strips one axis, and sizeof keeps all of it from being evaluated. */
#define MSV_IS_ARRAY_(x) (__builtin_classify_type(x) == 5 && !MSV_IS_POINTER_(x))
#define MSV_INNER_(p) __typeof__(&*__builtin_choose_expr(MSV_IS_ARRAY_(*(p)), *(p), p))
#define MSV_ROW_OF_(x)                                                                                  \
    (sizeof(*__extension__({                                                                            \
         __typeof__(x) *msv_0_;                                                                         \
         MSV_INNER_(msv_0_) msv_1_;                                                                     \
         MSV_INNER_(msv_1_) msv_2_;                                                                     \
         MSV_INNER_(msv_2_) msv_3_;                                                                     \
         MSV_INNER_(msv_3_) msv_4_;                                                                     \
         MSV_INNER_(msv_4_) msv_5_;                                                                     \
         MSV_INNER_(msv_5_) msv_6_;                                                                     \
         MSV_INNER_(msv_6_) msv_7_;                                                                     \
         MSV_INNER_(msv_7_) msv_8_;                                                                     \
         (char(*)[1 + MSV_IS_ARRAY_(*msv_0_) * MSV_ROW_CODE_(MSV_KIND_OF_(*msv_8_), sizeof *msv_8_)])0; \
     })) -                                                                                              \
     1)

/* The type of the lvalue x, which is not evaluated. */
#define MSV_TYPE_OF_(x)                                                                                      \
    msv_type_of_parts_(MSV_KIND_OF_(x), MSV_ROW_OF_(x),                                                      \
                       sizeof(x) +                                                                           \
                           MSV_REQUIRE_(!MSV_SAME_(__typeof__(x), void), "a void pointer needs msv_bytes") + \
                           MSV_REQUIRE_(!MSV_IS_POINTER_(x), "a pointer means nothing on another rank"))
/** @endcond */

/** The #msv_type of the C type `T`. */
#define msv_type_of(T) MSV_TYPE_OF_(*(__typeof__(T) *)0)
#endif

/** @cond */
static inline msv_type msv_type_of_parts_(msv_kind kind, size_t row, size_t size) {
    const msv_type type = {size > UINT32_MAX ? 0 : (uint32_t)size, (uint8_t)kind, (uint8_t)row};
    return type;
}
/** @endcond */

/** The type of that kind and size. */
static inline msv_type msv_type_make(msv_kind kind, size_t size) {
    return msv_type_of_parts_(kind, 0, size);
}

#endif
