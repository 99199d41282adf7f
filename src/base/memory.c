#include "base/memory.h"

#include "base/compiler.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_ELEMENT_ALIGNMENT = 4096 };

static void *libc_allocate(size_t bytes, size_t alignment, void *context) {
    (void)context;
    void *block = NULL;
    return posix_memalign(&block, alignment, bytes) == 0 ? block : NULL;
}

static void libc_release(void *block, void *context) {
    (void)context;
    free(block);
}

static msv_allocator current = {libc_allocate, libc_release, NULL};

void msv_set_allocator(const msv_allocator *allocator) {
    current = allocator ? *allocator : (msv_allocator){libc_allocate, libc_release, NULL};
}

void msv_free(void *block) {
    if (block)
        current.release(block, current.context);
}

void *msv_allocate_aligned(size_t bytes, size_t alignment) {
    if (bytes > PTRDIFF_MAX)
        return NULL;
    return current.allocate(msv_max_size(bytes, 1), msv_max_size(alignment, _Alignof(max_align_t)),
                            current.context);
}

void *msv_allocate(size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes))
        return NULL;
    /* An element's alignment divides its size. */
    return msv_allocate_aligned(bytes, msv_min_size(size & -size, LARGEST_ELEMENT_ALIGNMENT));
}

void *msv_allocate_zeroed(size_t count, size_t size) {
    void *block = msv_allocate(count, size);
    return block ? memset(block, 0, count * size) : NULL;
}

static bool reallocate(msv_any_vec *vector, size_t element_size, size_t capacity) {
    void *data = msv_allocate(capacity, element_size);
    if (!data)
        return false;
    if (vector->len)
        memcpy(data, vector->data, vector->len * element_size);
    msv_free(vector->data);
    vector->data = data;
    vector->cap = capacity;
    return true;
}

bool msv_vec_make_room(void *vector, size_t element_size, size_t capacity) {
    msv_any_vec *any = vector;
    return capacity <= any->cap || reallocate(any, element_size, msv_max_size(capacity, 2 * any->cap));
}

void msv_vec_release(void *vector) {
    msv_any_vec *any = vector;
    msv_free(any->data);
    *any = (msv_any_vec){0};
}
