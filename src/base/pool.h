/* Reuse of small blocks, so that requests and unexpected messages cost no allocation once a program is warm.
 */
#ifndef MSV_BASE_POOL_H
#define MSV_BASE_POOL_H

#include "base/compiler.h"
#include "base/memory.h"

enum { MSV_POOL_CLASSES = 5, MSV_POOL_MAX = 4352, MSV_POOL_ODD = 16384, MSV_POOL_KEPT_BYTES = 512 << 10 };

typedef struct msv_pool {
    struct msv_pool_class {
        void *first; /* each free block opens with the address of the next */
        size_t bytes;
    } classes[MSV_POOL_CLASSES];
    void *odd; /* the latest larger block: a request with counts for each rank of a large node */
    size_t odd_bytes;
} msv_pool;

static const size_t msv_pool_sizes[MSV_POOL_CLASSES] = {256, 456, 1344, 2560, MSV_POOL_MAX};

static inline size_t msv_pool_class_of(size_t bytes) {
    size_t index = 0;
    while (bytes > msv_pool_sizes[index])
        index++;
    return index;
}

static inline void *msv_pool_take(msv_pool *pool, size_t bytes) {
    if (bytes > MSV_POOL_MAX) {
        void *odd = pool->odd;
        if (!odd || bytes != pool->odd_bytes)
            return msv_allocate_aligned(bytes, 1);
        pool->odd = NULL;
        return odd;
    }
    const size_t index = msv_pool_class_of(bytes);
    struct msv_pool_class *kept = &pool->classes[index];
    void **block = kept->first;
    if (!block)
        return msv_allocate_aligned(msv_pool_sizes[index], 1);
    kept->first = *block;
    kept->bytes -= msv_pool_sizes[index];
    return block;
}

/* `bytes` is what the block was taken with. */
static inline void msv_pool_give(msv_pool *pool, void *block, size_t bytes) {
    if (bytes > MSV_POOL_MAX) {
        msv_free(bytes <= MSV_POOL_ODD ? pool->odd : block);
        if (bytes <= MSV_POOL_ODD) {
            pool->odd = block;
            pool->odd_bytes = bytes;
        }
        return;
    }
    const size_t index = msv_pool_class_of(bytes);
    struct msv_pool_class *kept = &pool->classes[index];
    if (kept->bytes >= MSV_POOL_KEPT_BYTES) {
        msv_free(block);
        return;
    }
    *(void **)block = kept->first;
    kept->first = block;
    kept->bytes += msv_pool_sizes[index];
}

static inline void msv_pool_empty(msv_pool *pool) {
    msv_free(pool->odd);
    pool->odd = NULL;
    for (size_t index = 0; index < MSV_POOL_CLASSES; index++)
        while (pool->classes[index].first)
            msv_free(msv_pool_take(pool, msv_pool_sizes[index]));
}

#endif
