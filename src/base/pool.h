/* Reuse of small blocks, so that requests and unexpected messages cost no allocation once a program is warm.
 */
#ifndef MSV_BASE_POOL_H
#define MSV_BASE_POOL_H

#include "base/compiler.h"
#include "base/memory.h"

enum { MSV_POOL_SMALL = 256, MSV_POOL_LARGE = 2560, MSV_POOL_ODD = 16384, MSV_POOL_KEPT = 256 };

typedef struct msv_pool {
    struct msv_pool_shelf {
        void *first; /* each free block opens with the address of the next */
        size_t count;
    } shelves[2];
    void *odd; /* the latest block beyond the shelves: a request with counts for each rank of a large node */
    size_t odd_bytes;
} msv_pool;

static inline void *msv_pool_take(msv_pool *pool, size_t bytes) {
    if (bytes > MSV_POOL_LARGE) {
        void *odd = pool->odd;
        if (!odd || bytes != pool->odd_bytes)
            return msv_allocate_aligned(bytes, 1);
        pool->odd = NULL;
        return odd;
    }
    struct msv_pool_shelf *shelf = &pool->shelves[bytes > MSV_POOL_SMALL];
    void **block = shelf->first;
    if (!block)
        return msv_allocate_aligned(bytes > MSV_POOL_SMALL ? MSV_POOL_LARGE : MSV_POOL_SMALL, 1);
    shelf->first = *block;
    shelf->count--;
    return block;
}

/* `bytes` is what the block was taken with. */
static inline void msv_pool_give(msv_pool *pool, void *block, size_t bytes) {
    struct msv_pool_shelf *shelf = &pool->shelves[bytes > MSV_POOL_SMALL];
    if (bytes > MSV_POOL_LARGE && bytes <= MSV_POOL_ODD) {
        msv_free(pool->odd);
        pool->odd = block;
        pool->odd_bytes = bytes;
        return;
    }
    if (bytes > MSV_POOL_LARGE || shelf->count == MSV_POOL_KEPT) {
        msv_free(block);
        return;
    }
    *(void **)block = shelf->first;
    shelf->first = block;
    shelf->count++;
}

static inline void msv_pool_empty(msv_pool *pool) {
    msv_free(pool->odd);
    pool->odd = NULL;
    while (pool->shelves[0].first)
        msv_free(msv_pool_take(pool, MSV_POOL_SMALL));
    while (pool->shelves[1].first)
        msv_free(msv_pool_take(pool, MSV_POOL_LARGE));
}

#endif
