/* A buffer cut into one block for each rank. Everything is in bytes, in packed order. */
#ifndef MSV_DATA_BLOCKS_H
#define MSV_DATA_BLOCKS_H

#include <stddef.h>

typedef struct msv_blocks {
    size_t each;   /* the size of every block, if `bytes` is NULL */
    size_t stride; /* between their starts, if `start` is NULL; 0 where one block serves all */
    size_t *bytes, *start;
} msv_blocks;

static inline size_t msv_block_bytes(const msv_blocks *blocks, int rank) {
    return blocks->bytes ? blocks->bytes[rank] : blocks->each;
}

static inline size_t msv_block_start(const msv_blocks *blocks, int rank) {
    return blocks->start ? blocks->start[rank] : (size_t)rank * blocks->stride;
}

#endif
