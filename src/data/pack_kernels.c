/* The kernels for blocks at strides and at indices: one body each, compiled for every class of block size,
 * both ways and each width of vector. */
#include "data/pack_kernels.h"

#include <string.h>

typedef char bytes32 __attribute__((vector_size(32), aligned(1), may_alias));
typedef char bytes64 __attribute__((vector_size(64), aligned(1), may_alias));
typedef uint32_t four_words __attribute__((vector_size(16)));
typedef uint64_t two_doublewords __attribute__((vector_size(16)));

/* What is constant in one kernel. */
typedef struct variant {
    size_t head, tail; /* of the class of blocks */
    size_t width;      /* of a vector */
    msv_way way;
} variant;

enum { GROUP = 4 }; /* blocks in one turn of a loop */

MSV_INLINE void copy_fixed(char *to, const char *from, size_t bytes, size_t width) {
    if (bytes == 64 && width == 64) {
        *(bytes64 *)to = *(const bytes64 *)from;
    } else if (bytes >= 32 && width >= 32) {
        for (size_t at = 0; at < bytes; at += 32)
            *(bytes32 *)(to + at) = *(const bytes32 *)(from + at);
    } else {
        memcpy(to, from, bytes);
    }
}

/* For more than two lines. All stores but the first and the last fill one whole line. */
MSV_INLINE void copy_long(char *to, const char *from, size_t bytes, size_t width) {
    copy_fixed(to, from, MSV_LINE, width);
    for (size_t at = MSV_LINE - (uintptr_t)to % MSV_LINE; at < bytes - MSV_LINE; at += MSV_LINE) {
        copy_fixed(to + at, from + at, MSV_LINE, width);
        __asm__(""); /* Keeps the compiler from calling memcpy instead. */
    }
    copy_fixed(to + bytes - MSV_LINE, from + bytes - MSV_LINE, MSV_LINE, width);
}

MSV_INLINE void move_block(char *array, char *packed, size_t block, variant is) {
    char *to = is.way == MSV_PACKING ? packed : array;
    const char *from = is.way == MSV_PACKING ? array : packed;
    if (is.head == 0) {
        copy_long(to, from, block, is.width);
        return;
    }
    copy_fixed(to, from, is.head, is.width);
    if (is.tail)
        copy_fixed(to + block - is.tail, from + block - is.tail, is.tail, is.width);
}

MSV_INLINE bool is_vector_lane(variant is) {
    return is.way == MSV_PACKING && is.tail == 0 && (is.head == 4 || is.head == 8);
}

/* Packs small blocks with whole-vector stores, since stores are what waits for another core's lines. */
MSV_INLINE void pack_lanes(char *const from[GROUP], char *packed, size_t block) {
    if (block == 4) {
        uint32_t lane[GROUP];
        for (size_t k = 0; k < GROUP; k++)
            memcpy(&lane[k], from[k], 4);
        const four_words all = {lane[0], lane[1], lane[2], lane[3]};
        memcpy(packed, &all, sizeof all);
    } else {
        uint64_t lane[GROUP];
        for (size_t k = 0; k < GROUP; k++)
            memcpy(&lane[k], from[k], 8);
        const two_doublewords first = {lane[0], lane[1]};
        const two_doublewords second = {lane[2], lane[3]};
        memcpy(packed, &first, sizeof first);
        memcpy(packed + sizeof first, &second, sizeof second);
    }
}

MSV_INLINE void move_group(char *const array[GROUP], char *packed, size_t block, size_t pitch, variant is) {
    if (is_vector_lane(is) && pitch == is.head) {
        pack_lanes(array, packed, is.head);
        return;
    }
    for (size_t k = 0; k < GROUP; k++)
        move_block(array[k], packed + k * pitch, block, is);
}

MSV_INLINE void move_row(char *array, char *packed, size_t block, msv_loop loop, variant is) {
    size_t i = 0;
    for (; is.head && i + GROUP <= loop.count; i += GROUP) {
        char *first = array + (ptrdiff_t)i * loop.stride;
        char *const group[GROUP] = {first, first + loop.stride, first + 2 * loop.stride,
                                    first + 3 * loop.stride};
        move_group(group, packed + i * loop.pitch, block, loop.pitch, is);
    }
    for (; i < loop.count; i++)
        move_block(array + (ptrdiff_t)i * loop.stride, packed + i * loop.pitch, block, is);
}

MSV_INLINE void move_strided(char *array, char *packed, const msv_block_rows *blocks, variant is) {
    const size_t block = blocks->bytes;
    const msv_loop outer = blocks->outer;
    const msv_loop inner = blocks->inner;
    for (size_t row = 0; row < outer.count; row++)
        move_row(array + (ptrdiff_t)row * outer.stride, packed + row * outer.pitch, block, inner, is);
}

MSV_INLINE void move_indexed(char *array, char *packed, const int32_t *offsets, size_t count, size_t block,
                             size_t pitch, variant is) {
    size_t i = 0;
    for (; is.head && i + GROUP <= count; i += GROUP) {
        char *const group[GROUP] = {array + offsets[i], array + offsets[i + 1], array + offsets[i + 2],
                                    array + offsets[i + 3]};
        move_group(group, packed + i * pitch, block, pitch, is);
    }
    for (; i < count; i++)
        move_block(array + offsets[i], packed + i * pitch, block, is);
}

#define DEFINE_WAY(longest, head, tail, name, TARGET, width, way)                                            \
    TARGET static void strided_##name##_##longest(char *array, char *packed, const msv_block_rows *blocks) { \
        move_strided(array, packed, blocks, (variant){head, tail, width, way});                              \
    }                                                                                                        \
    TARGET static void indexed_##name##_##longest(char *array, char *packed, const int32_t *offsets,         \
                                                  size_t count, size_t block, size_t pitch) {                \
        move_indexed(array, packed, offsets, count, block, pitch, (variant){head, tail, width, way});        \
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
DEFINE_KERNELS(avx512, MSV_TARGET_AVX512, 64)
#endif

const msv_pack_kernels *msv_pack_kernels_for(msv_simd simd) {
    static const msv_pack_kernels portable = {KERNELS(portable)};
#if defined(__x86_64__)
    /* AVX2's masked stores are slower than plain ones on most processors that stop at AVX2. */
    static const msv_pack_kernels avx2 = {KERNELS(avx2), .window = {msv_window_pack_avx2, NULL}};
    static const msv_pack_kernels avx512 = {
        KERNELS(avx512), .window = {msv_window_pack_avx512, msv_window_unpack_avx512},
        .transposed = {msv_transposed_pack_avx512, msv_transposed_unpack_avx512}};
    if (simd != MSV_SIMD_PORTABLE)
        return simd == MSV_SIMD_AVX2 ? &avx2 : &avx512;
#endif
    (void)simd;
    return &portable;
}
