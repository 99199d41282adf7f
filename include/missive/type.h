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
    MSV_KIND_OPAQUE,   /**< A struct, a union, an array row or a number of another format: matches by size. */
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

/* Where a type can be asked for its attributes, msv_vec has a harmless one by which it is known. */
#if __GNUC__ >= 9 && !defined(__clang__) && !defined(__NVCOMPILER) && !defined(__INTEL_COMPILER)
#define MSV_VECTOR_MARK_ __attribute__((warn_if_not_aligned(1)))
#define MSV_HAS_VECTOR_MARK_(T) __builtin_has_attribute(T, warn_if_not_aligned(1))
#else
#define MSV_VECTOR_MARK_
#define MSV_HAS_VECTOR_MARK_(T) false
#endif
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
 * from lower ranks. Each has `count` elements, and `context` is the call's `.context`. It must be
 * associative, and must not call Missive. */
typedef void msv_combine(const void *left, void *right, size_t count, void *context);

#ifndef __cplusplus
/** @cond */
#define MSV_SAME_(a, b) __builtin_types_compatible_p(a, b)

/* The type of x as a value: without qualifiers, and a pointer if x is an array or a function. */
#define MSV_DECAYED_(x) __typeof__(((void)0, (x)))

/* What __builtin_classify_type gives. Arrays and functions count as pointers. GCC gives the value of a
 * bit-field a type of its own width, which no other buffer has. */
#define MSV_CLASS_INTEGER_ 1
#define MSV_CLASS_POINTER_ 5
#define MSV_CLASS_UNION_ 13
#define MSV_CLASS_OF_(T) __builtin_classify_type(*(T *)0)

/* Whether T is an array or a function. To Clang, an atomic pointer differs from its value too. */
#ifdef __clang__
#define MSV_DECAYS_(T)                                                                 \
    (MSV_CLASS_OF_(T) == MSV_CLASS_POINTER_ && !MSV_SAME_(T, MSV_DECAYED_(*(T *)0)) && \
     !MSV_SAME_(T, _Atomic MSV_DECAYED_(*(T *)0)))
#else
#define MSV_DECAYS_(T) (!MSV_SAME_(T, MSV_DECAYED_(*(T *)0)))
#endif

/* The type of an array's elements; any other type, unchanged. */
#define MSV_ELEMENT_TYPE_(T) __typeof__(*__builtin_choose_expr(MSV_DECAYS_(T), *(T *)0, (T *)0))

/* X(type, the standard type of the same format). To GCC these are types of their own; to Clang, typedefs. */
#if defined(__FLT32_MANT_DIG__) && !defined(__clang__)
#define MSV_INTERCHANGE_TYPES_(X) \
    X(_Float32, float) X(_Float64, double) X(_Float32x, double) MSV_LONG_TYPES_(X)
#else
#define MSV_INTERCHANGE_TYPES_(X)
#endif
#if defined(__FLT128_MANT_DIG__) && __FLT128_MANT_DIG__ == __LDBL_MANT_DIG__
#define MSV_LONG_TYPES_(X) X(_Float64x, long double) X(_Float128, long double)
#elif defined(__FLT64X_MANT_DIG__) && __FLT64X_MANT_DIG__ == __LDBL_MANT_DIG__
#define MSV_LONG_TYPES_(X) X(_Float64x, long double)
#else
#define MSV_LONG_TYPES_(X)
#endif

/* clang-format off */
#define MSV_FLOATING_KINDS_(T, standard) T: MSV_KIND_REAL, T _Complex: MSV_KIND_COMPLEX,
#define MSV_KIND_OF_(x) (__extension__ _Generic((x),                                                   \
    bool: MSV_KIND_BOOL, char: (CHAR_MIN < 0 ? MSV_KIND_SIGNED : MSV_KIND_UNSIGNED),                   \
    signed char: MSV_KIND_SIGNED, short: MSV_KIND_SIGNED, int: MSV_KIND_SIGNED, long: MSV_KIND_SIGNED, \
    long long: MSV_KIND_SIGNED, unsigned char: MSV_KIND_UNSIGNED, unsigned short: MSV_KIND_UNSIGNED,   \
    unsigned: MSV_KIND_UNSIGNED, unsigned long: MSV_KIND_UNSIGNED,                                     \
    unsigned long long: MSV_KIND_UNSIGNED, float: MSV_KIND_REAL, double: MSV_KIND_REAL,                \
    long double: MSV_KIND_REAL, float _Complex: MSV_KIND_COMPLEX, double _Complex: MSV_KIND_COMPLEX,   \
    long double _Complex: MSV_KIND_COMPLEX, MSV_INTERCHANGE_TYPES_(MSV_FLOATING_KINDS_)                \
    default: MSV_KIND_OPAQUE))
/* clang-format on */

/* The msv_type of x, which is a type or an expression that is not evaluated. Each typedef strips one axis.
 * GCC gives the value of a bit-field an integer type of its own width, which no other buffer has. */
#define MSV_TYPE_OF_(x)                                                                                    \
    __extension__({                                                                                        \
        typedef __typeof__(x) msv_0_;                                                                      \
        _Static_assert(!MSV_SAME_(msv_0_, void), "a void pointer needs msv_bytes");                        \
        typedef MSV_ELEMENT_TYPE_(msv_0_) msv_1_;                                                          \
        typedef MSV_ELEMENT_TYPE_(msv_1_) msv_2_;                                                          \
        typedef MSV_ELEMENT_TYPE_(msv_2_) msv_3_;                                                          \
        typedef MSV_ELEMENT_TYPE_(msv_3_) msv_4_;                                                          \
        typedef MSV_ELEMENT_TYPE_(msv_4_) msv_5_;                                                          \
        typedef MSV_ELEMENT_TYPE_(msv_5_) msv_6_;                                                          \
        typedef MSV_ELEMENT_TYPE_(msv_6_) msv_7_;                                                          \
        typedef MSV_ELEMENT_TYPE_(msv_7_) msv_8_;                                                          \
        enum { msv_kind_ = MSV_KIND_OF_(*(msv_8_ *)0), msv_is_row_ = !MSV_SAME_(msv_0_, msv_1_) };         \
        _Static_assert(MSV_CLASS_OF_(msv_8_) != MSV_CLASS_POINTER_ ||                                      \
                           !MSV_SAME_(msv_8_, MSV_ELEMENT_TYPE_(msv_8_)),                                  \
                       "a pointer means nothing on another rank");                                         \
        _Static_assert(!MSV_HAS_VECTOR_MARK_(msv_8_), "a vector needs msv_of or msv_into");                \
        _Static_assert(MSV_CLASS_OF_(msv_0_) != MSV_CLASS_INTEGER_ || (int)msv_kind_ != MSV_KIND_OPAQUE || \
                           _Alignof(msv_0_) > sizeof(int64_t),                                             \
                       "a bit-field needs a cast to the type that travels");                               \
        msv_type_of_parts_(__builtin_choose_expr(msv_is_row_, MSV_KIND_OPAQUE, (msv_kind)msv_kind_),       \
                           msv_is_row_ *MSV_ROW_CODE_(msv_kind_, sizeof(msv_8_)), sizeof(msv_0_));         \
    })
/** @endcond */

/** The #msv_type of the C type `T`. */
#define msv_type_of(T) MSV_TYPE_OF_(T)
#endif

/** @cond */
static inline msv_type msv_type_of_parts_(msv_kind kind, size_t row, size_t size) {
    const msv_type type = {size > UINT32_MAX ? 0 : (uint32_t)size, (uint8_t)kind, (uint8_t)row};
    return type;
}
/** @endcond */

/** The type of that kind whose elements have `size` bytes. */
static inline msv_type msv_type_make(msv_kind kind, size_t size) {
    return msv_type_of_parts_(kind, 0, size);
}

#endif
