/* All heap memory comes from here, so that the program's allocator sees it. msv_free gives it back. */
#ifndef MSV_BASE_MEMORY_H
#define MSV_BASE_MEMORY_H

#include <missive/vector.h>

/* Each gives NULL when memory runs out or the size overflows, and a real block for a size of 0. */
void *msv_allocate(size_t count, size_t size);
void *msv_allocate_zeroed(size_t count, size_t size);
void *msv_allocate_aligned(size_t bytes, size_t alignment);

/* Whether a progress thread took the block from the C library, in place of the program's allocator. */
bool msv_memory_is_borrowed(const void *block);
/* Frees the program's blocks that a progress thread could not. */
void msv_memory_catch_up(void);

/* Grows a vector to hold `capacity` elements, at least doubling it. Raises no error. */
bool msv_vec_make_room(void *vector, size_t element_size, size_t capacity);

#endif
