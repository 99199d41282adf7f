/* Rows of pairs of short blocks, as the two faces across an array's fastest axis are. One call takes all
 * rows: those of a small array are too short to pay for a call each. */
#include "data/pack/kernels.h"

#include <string.h>

enum { PACKED_AHEAD = 4096 };

MSV_INLINE void move_fixed(char *array, char *packed, size_t bytes, msv_way way) {
    memcpy(way == MSV_PACKING ? packed : array, way == MSV_PACKING ? array : packed, bytes);
}

MSV_INLINE void move_pairs(char *array, char *packed, const msv_block_rows *pairs, ptrdiff_t distance,
                           size_t head, size_t tail, msv_way way, bool prefetches) {
    const size_t block = tail ? pairs->bytes : head;
    const msv_loop outer = pairs->outer;
    const msv_loop inner = pairs->inner;
    const ptrdiff_t ahead = pairs->ahead;
    for (size_t row = 0; row < outer.count; row++) {
        ptrdiff_t at = (ptrdiff_t)row * outer.stride;
        /* Packed data may lie in a distant core's cache, and short blocks would fetch it line by line. */
        for (size_t k = 0; way == MSV_UNPACKING && k < outer.pitch; k += MSV_LINE)
            msv_prefetch(packed, (ptrdiff_t)k + PACKED_AHEAD, MSV_PACKING);
#pragma GCC unroll 4
        for (const char *end = packed + inner.count * 2 * block; packed != end;
             packed += 2 * block, at += inner.stride) {
            if (prefetches) {
                msv_prefetch(array, at + ahead, way);
                msv_prefetch(array, at + ahead + distance, way);
            }
            move_fixed(array + at, packed, head, way);
            move_fixed(array + at + block - tail, packed + block - tail, tail, way);
            move_fixed(array + at + distance, packed + block, head, way);
            move_fixed(array + at + distance + block - tail, packed + 2 * block - tail, tail, way);
        }
    }
}

MSV_INLINE void move_any(char *array, char *packed, const msv_block_rows *pairs, ptrdiff_t distance,
                         msv_way way, bool prefetches) {
#define CLASS(longest, head, tail, ...)                                          \
    if ((longest) <= MSV_LONGEST_PAIRED && pairs->bytes <= (longest))            \
        move_pairs(array, packed, pairs, distance, head, tail, way, prefetches); \
    else
    MSV_BLOCK_CLASSES(CLASS, ) MSV_ASSERT(false);
}

void msv_block_pairs_move(char *array, char *packed, const msv_block_rows *pairs, ptrdiff_t distance,
                          msv_way way) {
    if (way == MSV_PACKING && pairs->ahead)
        move_any(array, packed, pairs, distance, MSV_PACKING, true);
    else if (way == MSV_PACKING)
        move_any(array, packed, pairs, distance, MSV_PACKING, false);
    else if (pairs->ahead)
        move_any(array, packed, pairs, distance, MSV_UNPACKING, true);
    else
        move_any(array, packed, pairs, distance, MSV_UNPACKING, false);
}
