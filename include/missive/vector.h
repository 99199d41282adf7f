/** @file
 * Growing arrays that calls can fill, and the allocator behind them.
 *
 * @code
 * msv_vec(int) mine = {0}, all = {0};
 * msv_vec_push(&mine, msv_rank(world));
 * msv_allgatherv(world, msv_of(mine), msv_into(&all));
 * msv_vec_free(&mine);
 * msv_vec_free(&all);
 * @endcode
 *
 * A vector may grow, be filled again or be freed while an unfinished operation reads its elements: that one
 * keeps the old storage. If the operation writes them, or fills the vector, it is an error that names both.
 *
 * `vector` is the address of an msv_vec(), and `element_size` the size of its elements in bytes.
 */
#ifndef MISSIVE_VECTOR_H
#define MISSIVE_VECTOR_H

#include <missive/buffer.h>

/** The type of a vector of `T`, with members `data`, `len` and `cap`. It starts as `{0}`. In C each use is a
 * new type, so a vector that is passed or assigned needs `typedef msv_vec(double) reals;`. */
#define msv_vec(T)               \
    union MSV_VECTOR_MARK_ {     \
        __extension__ struct {   \
            __typeof__(T) *data; \
            size_t len, cap;     \
        };                       \
    }

/** Makes room for `capacity` elements. Gives false if that fails and errors are returned. */
#define msv_vec_reserve(vector, capacity) \
    msv_vec_reserve_at(vector, sizeof(*(vector)->data), (size_t)(capacity), MSV_HERE)

/** Adds a value at the end. Gives false if that fails and errors are returned. */
#define msv_vec_push(vector, ...) \
    msv_vec_push_at(vector, sizeof(*(vector)->data), (__typeof__(*(vector)->data)[1]){__VA_ARGS__}, MSV_HERE)

/** Frees the storage and leaves the vector empty. */
#define msv_vec_free(vector) \
    msv_vec_free_at(vector, sizeof(*(vector)->data) + 0 * sizeof((vector)->cap), MSV_HERE)

/** The function behind msv_vec_reserve(). */
MSV_API bool msv_vec_reserve_at(void *vector, size_t element_size, size_t capacity, msv_site site);
/** Makes room for one more element, doubling the storage. Gives false as msv_vec_reserve() does. */
MSV_API bool msv_vec_grow_at(void *vector, size_t element_size, msv_site site);
/** The function behind msv_vec_free(). */
MSV_API void msv_vec_free_at(void *vector, size_t element_size, msv_site site);
/** Frees a vector of any type at once, without looking for unfinished operations that use it. */
MSV_API void msv_vec_release(void *vector);

/** The function behind msv_vec_push(). `value` must not lie in the vector. */
static inline bool msv_vec_push_at(void *vector, size_t element_size, const void *value, msv_site site) {
    msv_any_vec *any = (msv_any_vec *)vector;
    if (any->len == any->cap && !msv_vec_grow_at(vector, element_size, site))
        return false;
    __builtin_memcpy((char *)any->data + any->len++ * element_size, value, element_size);
    return true;
}

/** A program's own allocator. It serves vectors and all of Missive's other heap memory. */
typedef struct msv_allocator {
    /** Gives `bytes` (never 0) at a multiple of `alignment` (a power of two), or NULL. */
    void *(*allocate)(size_t bytes, size_t alignment, void *context);
    void (*release)(void *block, void *context); /**< Frees a block, which is never NULL. */
    void *context;                               /**< Passed to both. */
} msv_allocator;

/** Sets the allocator; NULL restores the C library's. A block goes back to whichever is set when it is
 * freed, so call this before anything else of Missive's. */
MSV_API void msv_set_allocator(const msv_allocator *allocator);

/** Frees memory that a call handed over, such as a broadcast string. NULL is legal. */
MSV_API void msv_free(void *block);

#endif
