/* Hints to the compiler, and the small helpers that every layer uses. */
#ifndef MSV_BASE_COMPILER_H
#define MSV_BASE_COMPILER_H

#include <stddef.h>

/* A struct that is copied member by member is written as a positional initialiser, which then stops compiling
 * when the struct gains a member. A plain assignment would load across the stores that have just built it,
 * and such a load waits for all earlier stores, including any to a line that another core holds. */
#pragma GCC diagnostic error "-Wmissing-field-initializers"

/* An invariant of a protocol. It is checked in the sanitizer builds. */
#ifdef MSV_ASSERTIONS
#undef NDEBUG
#include <assert.h>
#define MSV_ASSERT(condition) assert(condition)
#elif defined(__clang_analyzer__)
#define MSV_ASSERT(condition) ((condition) ? (void)0 : __builtin_unreachable())
#else
#define MSV_ASSERT(condition) ((void)sizeof(!(condition)))
#endif

#define MSV_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define MSV_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* Instrumented code that is inlined everywhere takes minutes to compile. */
#ifdef MSV_ASSERTIONS
#define MSV_INLINE static inline
#else
#define MSV_INLINE static inline __attribute__((always_inline))
#endif
#define MSV_NOINLINE __attribute__((noinline))
#define MSV_COLD __attribute__((cold, noinline))
#define MSV_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#define MSV_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define MSV_CONTAINER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Some processors fetch lines in pairs, so what has one writer keeps a pair to itself. */
enum { MSV_LINE = 64, MSV_LINE_PAIR = 2 * MSV_LINE };

/* For interfaces that keep readable and writable memory in one field. */
static inline void *msv_unconst(const void *pointer) {
    const union {
        const void *given;
        void *kept;
    } address = {pointer};
    return address.kept;
}

static inline size_t msv_min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t msv_max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t msv_gcd(size_t a, size_t b) {
    while (b) {
        const size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static inline size_t msv_round_up(size_t value, size_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

/* Part `index` of `total` cut into `parts`, where the first parts take the remainder. */
static inline size_t msv_even_share(size_t total, size_t parts, size_t index) {
    return total / parts + (index < total % parts);
}

#endif
