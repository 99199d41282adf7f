/* The kernels for blocks at strides and at indices: one body each, compiled for every class of block size,
 * both ways and each width of vector. */
#include "data/pack/kernels.h"

#include <string.h>

typedef char bytes32 __attribute__((vector_size(32), aligned(1), may_alias));
typedef char bytes64 __attribute__((vector_size(64), aligned(1), may_alias));
typedef uint32_t four_words __attribute__((vector_size(16)));
typedef uint64_t two_doublewords __attribute__((vector_size(16)));

/* What is constant in one loop. */
typedef struct variant {
    size_t head, tail; /* of the class of blocks */
    size_t width;      /* of a vector */
    msv_way way;
    bool prefetches;
    bool in_lanes; /* blocks of 4 or 8 bytes that touch in packed order */
} variant;

enum {
    GROUP = 4, /* blocks in one iteration */
    DENSE_GROUP = 16,
    INTERLEAVED = 8,
    MAX_INTERLEAVED_BYTES = 384
};

MSV_INLINE void copy_fixed(char *array, char *packed, size_t bytes, variant is) {
    char *to = is.way == MSV_PACKING ? packed : array;
    const char *from = is.way == MSV_PACKING ? array : packed;
    if (bytes == 64 && is.width == 64) {
        *(bytes64 *)to = *(const bytes64 *)from;
    } else if (bytes >= 32 && is.width == 32) {
        for (size_t at = 0; at < bytes; at += 32)
            *(bytes32 *)(to + at) = *(const bytes32 *)(from + at);
    } else {
        memcpy(to, from, bytes);
    }
}

MSV_INLINE void copy_line(char *array, char *packed, size_t at, ptrdiff_t ahead, variant is) {
    if (is.prefetches)
        msv_prefetch(array + at, ahead, is.way);
    copy_fixed(array + at, packed + at, MSV_LINE, is);
    __asm__(""); /* Keeps the compiler from turning a loop of these into memcpy. */
}

/* All stores but the first and the last fill one whole line. */
MSV_INLINE void copy_long(char *array, char *packed, size_t bytes, ptrdiff_t ahead, variant is) {
    const uintptr_t to = (uintptr_t)(is.way == MSV_PACKING ? packed : array);
    copy_line(array, packed, 0, ahead, is);
    for (size_t at = MSV_LINE - to % MSV_LINE; at < bytes - MSV_LINE; at += MSV_LINE)
        copy_line(array, packed, at, ahead, is);
    copy_line(array, packed, bytes - MSV_LINE, ahead, is);
}

MSV_INLINE void move_block(char *array, char *packed, size_t block, ptrdiff_t ahead, variant is) {
    if (is.head == 0) {
        copy_long(array, packed, block, ahead, is);
        return;
    }
    for (size_t at = 0; is.prefetches && at < is.head + is.tail; at += MSV_LINE)
        msv_prefetch(array + at, ahead, is.way);
    copy_fixed(array, packed, is.head, is);
    if (is.tail)
        copy_fixed(array + block - is.tail, packed + block - is.tail, is.tail, is);
}

/* Packs with whole-vector stores: fewer stores wait for lines that another core holds. */
MSV_INLINE void pack_lanes(char *const array[GROUP], char *packed, size_t block) {
    if (block == 4) {
        uint32_t lane[GROUP];
#pragma GCC unroll 4
        for (size_t k = 0; k < GROUP; k++)
            memcpy(&lane[k], array[k], 4);
        const four_words all = {lane[0], lane[1], lane[2], lane[3]};
        memcpy(packed, &all, sizeof all);
    } else {
        uint64_t lane[GROUP];
#pragma GCC unroll 4
        for (size_t k = 0; k < GROUP; k++)
            memcpy(&lane[k], array[k], 8);
        const two_doublewords first = {lane[0], lane[1]};
        const two_doublewords second = {lane[2], lane[3]};
        memcpy(packed, &first, sizeof first);
        memcpy(packed + sizeof first, &second, sizeof second);
    }
}

/* Loads first: the processor then need not guess whether a store feeds the next load. */
MSV_INLINE void unpack_lanes(char *const array[GROUP], const char *packed, size_t block) {
    uint64_t loaded[GROUP];
#pragma GCC unroll 4
    for (size_t k = 0; k < GROUP * block / sizeof *loaded; k++)
        memcpy(&loaded[k], packed + k * sizeof *loaded, sizeof *loaded);
#pragma GCC unroll 4
    for (size_t k = 0; k < GROUP; k++)
        memcpy(array[k], (const char *)loaded + k * block, block);
}

MSV_INLINE void move_group(char *const array[GROUP], const ptrdiff_t ahead[GROUP], char *packed, size_t block,
                           size_t pitch, variant is) {
#pragma GCC unroll 4
    for (size_t k = 0; k < GROUP; k++) {
        if (!is.in_lanes)
            move_block(array[k], packed + k * pitch, block, ahead[k], is);
        else if (is.prefetches)
            msv_prefetch(array[k], ahead[k], is.way);
    }
    if (is.in_lanes && is.way == MSV_PACKING)
        pack_lanes(array, packed, is.head);
    else if (is.in_lanes)
        unpack_lanes(array, packed, is.head);
}

/* Blocks of a few lines, a line of each in turn. Taken one by one, each looks like the start of a stream, and
 * the processor fetches the gap after it too. */
MSV_INLINE void move_interleaved(char *array, char *packed, size_t block, ptrdiff_t stride, size_t pitch,
                                 ptrdiff_t ahead, variant is) {
    for (size_t at = 0; at < block; at += MSV_LINE)
        for (size_t k = 0; k < INTERLEAVED; k++)
            copy_line(array + (ptrdiff_t)k * stride, packed + k * pitch, msv_min_size(at, block - MSV_LINE),
                      ahead, is);
}

MSV_INLINE size_t dense_stride(variant is) {
    return msv_max_size(2 * is.head, 8);
}

/* Short blocks that share cache lines: one iteration takes many, and prefetches for them all. */
MSV_INLINE void move_dense(char *array, char *packed, ptrdiff_t stride, ptrdiff_t ahead, variant is) {
    static const ptrdiff_t none[GROUP];
    for (size_t k = 0; is.prefetches && k < DENSE_GROUP; k += MSV_LINE / dense_stride(is))
        msv_prefetch(array, ahead + (ptrdiff_t)k * stride, is.way);
    is.prefetches = false;
#pragma GCC unroll 4
    for (size_t k = 0; k < DENSE_GROUP; k += GROUP) {
        char *const group[GROUP] = {array, array + stride, array + 2 * stride, array + 3 * stride};
        move_group(group, none, packed + k * is.head, is.head, is.head, is);
        array += k + GROUP < DENSE_GROUP ? GROUP * stride : 0;
        __asm__("" : "+r"(array)); /* Keeps the compiler from spending a register on each block's address. */
    }
}

MSV_INLINE void move_rows(char *array, char *packed, const msv_block_rows *blocks, variant is) {
    const size_t block = blocks->bytes;
    const msv_loop outer = blocks->outer;
    const size_t count = blocks->inner.count;
    const ptrdiff_t stride = blocks->inner.stride;
    const size_t pitch = is.in_lanes ? is.head : blocks->inner.pitch;
    const ptrdiff_t ahead[GROUP] = {blocks->ahead, blocks->ahead, blocks->ahead, blocks->ahead};
    const bool is_dense = (is.in_lanes || is.head == 1 || is.head == 2) && !is.tail && pitch == is.head &&
                          stride > 0 && (size_t)stride <= dense_stride(is);
    for (size_t row = 0; row < outer.count; row++) {
        ptrdiff_t offset = (ptrdiff_t)row * outer.stride;
        char *next = packed + row * outer.pitch;
        size_t left = count;
        for (; !is.head && is.prefetches && block <= MAX_INTERLEAVED_BYTES && left >= INTERLEAVED;
             left -= INTERLEAVED) {
            move_interleaved(array + offset, next, block, stride, pitch, ahead[0], is);
            offset += INTERLEAVED * stride;
            next += INTERLEAVED * pitch;
        }
        for (; is_dense && left >= DENSE_GROUP; left -= DENSE_GROUP) {
            move_dense(array + offset, next, stride, ahead[0], is);
            offset += DENSE_GROUP * stride;
            next += DENSE_GROUP * pitch;
        }
        for (; is.head && left >= GROUP; left -= GROUP) {
            char *first = array + offset;
            char *const group[GROUP] = {first, first + stride, first + 2 * stride, first + 3 * stride};
            move_group(group, ahead, next, block, pitch, is);
            offset += GROUP * stride;
            next += GROUP * pitch;
        }
        for (; left > 0; left--, offset += stride, next += pitch)
            move_block(array + offset, next, block, ahead[0], is);
    }
}

MSV_INLINE void move_list(char *array, char *packed, const msv_block_list *blocks, variant is) {
    const size_t block = blocks->bytes;
    const size_t count = blocks->count;
    const size_t pitch = is.in_lanes ? is.head : blocks->pitch;
    const int32_t *offsets = blocks->offsets;
    const int32_t *later = offsets + (is.head ? MSV_INDICES_AHEAD : GROUP);
    size_t i = 0;
    for (; is.head && i + GROUP <= count; i += GROUP) {
        char *group[GROUP];
        ptrdiff_t ahead[GROUP];
#pragma GCC unroll 4
        for (size_t k = 0; k < GROUP; k++) {
            group[k] = array + offsets[i + k];
            ahead[k] = (ptrdiff_t)later[i + k] - offsets[i + k];
        }
        move_group(group, ahead, packed + i * pitch, block, pitch, is);
    }
    for (; i < count; i++)
        move_block(array + offsets[i], packed + i * pitch, block, (ptrdiff_t)later[i] - offsets[i], is);
}

/* Calls a loop with its variant as constants. */
#define CHOOSE(loop, prefetching, pitch, head, tail, width, way)                            \
    const bool in_lanes = ((head) == 4 || (head) == 8) && (tail) == 0 && (pitch) == (head); \
    if (in_lanes && (prefetching))                                                          \
        loop(array, packed, blocks, (variant){head, tail, width, way, true, true});         \
    else if (in_lanes)                                                                      \
        loop(array, packed, blocks, (variant){head, tail, width, way, false, true});        \
    else if (prefetching)                                                                   \
        loop(array, packed, blocks, (variant){head, tail, width, way, true, false});        \
    else                                                                                    \
        loop(array, packed, blocks, (variant){head, tail, width, way, false, false})

#define DEFINE_WAY(longest, head, tail, name, TARGET, width, way)                                            \
    TARGET static void strided_##name##_##longest(char *array, char *packed, const msv_block_rows *blocks) { \
        CHOOSE(move_rows, blocks->ahead, blocks->inner.pitch, head, tail, width, way);                       \
    }                                                                                                        \
    TARGET static void indexed_##name##_##longest(char *array, char *packed, const msv_block_list *blocks) { \
        CHOOSE(move_list, blocks->prefetches, blocks->pitch, head, tail, width, way);                        \
    }
#define DEFINE_KERNELS(name, TARGET, width)                                \
    MSV_BLOCK_CLASSES(DEFINE_WAY, name##_pack, TARGET, width, MSV_PACKING) \
    MSV_BLOCK_CLASSES(DEFINE_WAY, name##_unpack, TARGET, width, MSV_UNPACKING)

#define KERNEL_NAME(longest, head, tail, name) name##_##longest,
#define BOTH_WAYS(name) \
    { {MSV_BLOCK_CLASSES(KERNEL_NAME, name##_pack)}, {MSV_BLOCK_CLASSES(KERNEL_NAME, name##_unpack)}, }
#define KERNELS(name) .strided = BOTH_WAYS(strided_##name), .indexed = BOTH_WAYS(indexed_##name)

DEFINE_KERNELS(portable, , 16)
#if defined(__x86_64__)
DEFINE_KERNELS(avx2, MSV_TARGET_AVX2, 32)

/* Moves of 64 bytes pay only for long blocks, and only while the array is in the cache. */
#define DEFINE_WIDE(name, direction)                                                      \
    MSV_TARGET_AVX512 static void strided_wide_##name(char *array, char *packed,          \
                                                      const msv_block_rows *blocks) {     \
        if (blocks->ahead)                                                                \
            strided_avx2_##name##_SIZE_MAX(array, packed, blocks);                        \
        else                                                                              \
            move_rows(array, packed, blocks, (variant){.width = 64, .way = (direction)}); \
    }
DEFINE_WIDE(pack, MSV_PACKING)
DEFINE_WIDE(unpack, MSV_UNPACKING)
#endif

#define WIDE_NAME(longest, head, tail, name) (head) ? strided_avx2_##name##_##longest : strided_wide_##name,

#define AVX512_KERNELS                                                                                     \
    .strided = {{MSV_BLOCK_CLASSES(WIDE_NAME, pack)}, {MSV_BLOCK_CLASSES(WIDE_NAME, unpack)}},             \
    .indexed = BOTH_WAYS(indexed_avx2), .word_window = {msv_window_pack_avx512, msv_window_unpack_avx512}, \
    .short_runs = {msv_runs_pack_avx512, msv_runs_unpack_avx512},                                          \
    .transposed = {msv_transposed_pack_avx512, msv_transposed_unpack_avx512}

const msv_pack_kernels *msv_pack_kernels_for(msv_simd simd) {
    static const msv_pack_kernels portable = {KERNELS(portable)};
#if defined(__x86_64__)
    /* AVX2's masked stores are slower than plain ones on most processors that stop at AVX2. */
    static const msv_pack_kernels avx2 = {KERNELS(avx2), .word_window = {msv_window_pack_avx2, NULL}};
    static const msv_pack_kernels avx512 = {AVX512_KERNELS};
    static const msv_pack_kernels vbmi = {AVX512_KERNELS,
                                          .byte_window = {msv_window_pack_vbmi, msv_window_unpack_vbmi}};
    if (simd == MSV_SIMD_AVX512)
        return __builtin_cpu_supports("avx512vbmi") ? &vbmi : &avx512;
    if (simd == MSV_SIMD_AVX2)
        return &avx2;
#endif
    (void)simd;
    return &portable;
}
