/* The kernels that need permutes and masked loads and stores. */
#include "data/pack/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

/* The words of the array that the first `items` of a window take. */
MSV_TARGET_AVX2 MSV_INLINE uint32_t taken_by(const msv_window *window, size_t items) {
    return _bzhi_u32((uint32_t)window->taken[0], (unsigned)items * window->stride_lanes);
}

MSV_TARGET_AVX2 MSV_INLINE __m256i lane_mask(uint32_t bits) {
    return _mm256_sllv_epi32(_mm256_set1_epi32((int)bits), _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24));
}

/* Each store is a whole vector, whose spare words the next one overwrites. Plain moves do better with items
 * of half a vector. */
MSV_TARGET_AVX2 size_t msv_window_pack_avx2(char *array, char *packed, const msv_window *window, size_t count,
                                            ptrdiff_t ahead) {
    const size_t items = window->items_in_half;
    const size_t item_bytes = (size_t)window->item_lanes * MSV_WORD;
    const size_t stride = (size_t)window->stride_lanes * MSV_WORD;
    const __m256i first_mask = lane_mask(taken_by(window, items));
    const __m256i second_mask = lane_mask(taken_by(window, items) >> 8);
    const __m256i index = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)window->array_lane));
    const __m256 is_second = _mm256_castsi256_ps(_mm256_slli_epi32(index, 28));
    size_t i = 0;
    for (; items >= 2 && item_bytes != sizeof(__m128) && (count - i) * item_bytes >= sizeof(__m256);
         i += items) {
        const float *from = (const void *)(array + i * stride);
        if (ahead)
            msv_prefetch(array + i * stride, ahead, MSV_PACKING);
        const __m256 first = _mm256_permutevar8x32_ps(_mm256_maskload_ps(from, first_mask), index);
        const __m256 second = _mm256_permutevar8x32_ps(_mm256_maskload_ps(from + 8, second_mask), index);
        _mm256_storeu_ps((void *)(packed + i * item_bytes), _mm256_blendv_ps(first, second, is_second));
    }
    return i;
}

MSV_TARGET_AVX512 MSV_INLINE __m512i widened(const uint8_t *indices) {
    return _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)indices));
}

MSV_TARGET_AVX512 MSV_INLINE __mmask16 first_words(size_t count) {
    return (__mmask16)_bzhi_u32(0xffff, (unsigned)count);
}

MSV_INLINE void prefetch_window(const char *array, ptrdiff_t ahead, msv_way way) {
    if (ahead) {
        msv_prefetch(array, ahead, way);
        msv_prefetch(array, ahead + MSV_LINE, way);
    }
}

MSV_TARGET_AVX512 MSV_INLINE void move_window(char *array, char *packed, const __m512i index[2],
                                              uint32_t taken, __mmask16 filled, msv_way way) {
    const __mmask16 first = (__mmask16)taken;
    const __mmask16 second = (__mmask16)(taken >> 16);
    if (way == MSV_PACKING) {
        const __m512i words = _mm512_permutex2var_epi32(_mm512_maskz_loadu_epi32(first, array), index[0],
                                                        _mm512_maskz_loadu_epi32(second, array + MSV_LINE));
        _mm512_mask_storeu_epi32(packed, filled, words);
    } else {
        const __m512i words = _mm512_maskz_loadu_epi32(filled, packed);
        _mm512_mask_storeu_epi32(array, first, _mm512_permutexvar_epi32(index[0], words));
        _mm512_mask_storeu_epi32(array + MSV_LINE, second, _mm512_permutexvar_epi32(index[1], words));
    }
}

MSV_TARGET_AVX512 MSV_INLINE size_t move_windows(char *array, char *packed, const msv_window *window,
                                                 size_t count, ptrdiff_t ahead, msv_way way) {
    const size_t items = window->items;
    const size_t item_words = window->item_lanes;
    const size_t stride = (size_t)window->stride_lanes * MSV_WORD;
    const uint32_t taken = (uint32_t)window->taken[0];
    const __m512i index[2] = {widened(way == MSV_PACKING ? window->array_lane : window->packed_lane),
                              widened(window->packed_lane + MSV_LINE / MSV_WORD)};
    size_t i = 0;
    for (; i + items <= count; i += items) {
        prefetch_window(array + i * stride, ahead, way);
        move_window(array + i * stride, packed + i * item_words * MSV_WORD, index, taken,
                    first_words(items * item_words), way);
    }
    if (i < count)
        move_window(array + i * stride, packed + i * item_words * MSV_WORD, index,
                    taken_by(window, count - i), first_words((count - i) * item_words), way);
    return count;
}

#define WINDOW_KERNEL(TARGET, name, loop, way)                                                               \
    TARGET size_t name(char *array, char *packed, const msv_window *window, size_t count, ptrdiff_t ahead) { \
        return loop(array, packed, window, count, ahead, way);                                               \
    }

WINDOW_KERNEL(MSV_TARGET_AVX512, msv_window_pack_avx512, move_windows, MSV_PACKING)
WINDOW_KERNEL(MSV_TARGET_AVX512, msv_window_unpack_avx512, move_windows, MSV_UNPACKING)

#define TARGET_VBMI __attribute__((target("avx2,bmi,bmi2,fma,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi")))

TARGET_VBMI MSV_INLINE size_t move_byte_windows(char *array, char *packed, const msv_window *window,
                                                size_t count, ptrdiff_t ahead, msv_way way) {
    const size_t stride = window->stride_lanes;
    const size_t item_bytes = window->item_lanes;
    const __m512i index[2] = {
        _mm512_loadu_si512(way == MSV_PACKING ? window->array_lane : window->packed_lane),
        _mm512_loadu_si512(window->packed_lane + MSV_LINE)};
    for (size_t i = 0, items = window->items; i < count;) {
        items = msv_min_size(items, count - i);
        const size_t span = items * stride;
        const __mmask64 first = _bzhi_u64(window->taken[0], msv_min_size(span, MSV_LINE));
        const __mmask64 second = span > MSV_LINE ? _bzhi_u64(window->taken[1], span - MSV_LINE) : 0;
        const __mmask64 filled = _bzhi_u64(UINT64_MAX, items * item_bytes);
        for (; i + items <= count; i += items) {
            char *at = array + i * stride;
            prefetch_window(at, ahead, way);
            if (way == MSV_PACKING) {
                const __m512i bytes =
                    _mm512_permutex2var_epi8(_mm512_maskz_loadu_epi8(first, at), index[0],
                                             _mm512_maskz_loadu_epi8(second, at + MSV_LINE));
                _mm512_mask_storeu_epi8(packed + i * item_bytes, filled, bytes);
            } else {
                const __m512i bytes = _mm512_maskz_loadu_epi8(filled, packed + i * item_bytes);
                _mm512_mask_storeu_epi8(at, first, _mm512_permutexvar_epi8(index[0], bytes));
                _mm512_mask_storeu_epi8(at + MSV_LINE, second, _mm512_permutexvar_epi8(index[1], bytes));
            }
        }
    }
    return count;
}

WINDOW_KERNEL(TARGET_VBMI, msv_window_pack_vbmi, move_byte_windows, MSV_PACKING)
WINDOW_KERNEL(TARGET_VBMI, msv_window_unpack_vbmi, move_byte_windows, MSV_UNPACKING)

/* A mask replaces the branches on length, which are mispredicted when lengths vary. */
MSV_TARGET_AVX512 MSV_INLINE void move_runs(char *array, char *packed, const msv_shape_part *part,
                                            const msv_shape_part *end, msv_way way) {
    for (; part != end; part++) {
        char *to = way == MSV_PACKING ? packed : array + part->offset;
        const char *from = way == MSV_PACKING ? array + part->offset : packed;
        const size_t bytes = part[1].start - part->start;
        size_t at = 0;
        for (; bytes - at > MSV_LINE; at += MSV_LINE)
            _mm512_storeu_si512(to + at, _mm512_loadu_si512(from + at));
        const __mmask64 rest = _bzhi_u64(UINT64_MAX, bytes - at);
        _mm512_mask_storeu_epi8(to + at, rest, _mm512_maskz_loadu_epi8(rest, from + at));
        packed += bytes;
    }
}

MSV_TARGET_AVX512 void msv_runs_pack_avx512(char *array, char *packed, const msv_shape_part *part,
                                            const msv_shape_part *end) {
    move_runs(array, packed, part, end, MSV_PACKING);
}

MSV_TARGET_AVX512 void msv_runs_unpack_avx512(char *array, char *packed, const msv_shape_part *part,
                                              const msv_shape_part *end) {
    move_runs(array, packed, part, end, MSV_UNPACKING);
}

/* Lines of a square that one side of a transpose reads or writes. */
typedef struct square_side {
    char *first;
    ptrdiff_t step;
    size_t lines;
    __mmask16 words;
} square_side;

/* Transposes `side` vectors by log2(side) perfect shuffles, each of which interleaves their two halves. */
MSV_TARGET_AVX512 MSV_INLINE void transpose_square(square_side to, square_side from, size_t side) {
    const int words = (int)(MSV_LINE / MSV_WORD / side);
    const __m512i word = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __v16si lane = (__v16si)word / words;
    const __m512i low = (__m512i)(lane / 2 * words + (__v16si)word % words + lane % 2 * 16);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    __m512i lines[16];
    __m512i mixed[16];
#pragma GCC unroll 16
    for (size_t i = 0; i < side; i++)
        lines[i] = i < from.lines
                       ? _mm512_maskz_loadu_epi32(from.words, from.first + (ptrdiff_t)i * from.step)
                       : _mm512_setzero_si512();
#pragma GCC unroll 4
    for (int round = 0; round < __builtin_ctzll(side); round++) {
#pragma GCC unroll 16
        for (size_t i = 0; i < side; i++)
            mixed[i] = _mm512_permutex2var_epi32(lines[i / 2], i % 2 ? high : low, lines[i / 2 + side / 2]);
#pragma GCC unroll 16
        for (size_t i = 0; i < side; i++)
            lines[i] = mixed[i];
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < side; i++)
        if (i < to.lines)
            _mm512_mask_storeu_epi32(to.first + (ptrdiff_t)i * to.step, to.words, lines[i]);
}

MSV_TARGET_AVX512 MSV_INLINE void transpose_strip(char *array, char *packed, const msv_block_rows *blocks,
                                                  size_t block, msv_way way) {
    const msv_loop outer = blocks->outer;
    const msv_loop inner = blocks->inner;
    const size_t side = MSV_LINE / block;
    for (size_t row = 0; row < outer.count; row += side) {
        const size_t rows = msv_min_size(side, outer.count - row);
        for (size_t column = 0; column < inner.count; column += side) {
            const size_t columns = msv_min_size(side, inner.count - column);
            const square_side in_array = {array + (ptrdiff_t)row * outer.stride + column * block,
                                          outer.stride, rows, first_words(columns * block / MSV_WORD)};
            const square_side in_packed = {packed + row * block + column * inner.pitch,
                                           (ptrdiff_t)inner.pitch, columns,
                                           first_words(rows * block / MSV_WORD)};
            for (size_t i = 0; blocks->ahead && i < side; i++)
                msv_prefetch(in_array.first, blocks->ahead + (ptrdiff_t)i * outer.stride, way);
            transpose_square(way == MSV_PACKING ? in_packed : in_array,
                             way == MSV_PACKING ? in_array : in_packed, side);
        }
    }
}

MSV_TARGET_AVX512 MSV_INLINE void transpose(char *array, char *packed, const msv_block_rows *blocks,
                                            msv_way way) {
    if (blocks->bytes == 4)
        transpose_strip(array, packed, blocks, 4, way);
    else
        transpose_strip(array, packed, blocks, 8, way);
}

MSV_TARGET_AVX512 void msv_transposed_pack_avx512(char *array, char *packed, const msv_block_rows *blocks) {
    transpose(array, packed, blocks, MSV_PACKING);
}

MSV_TARGET_AVX512 void msv_transposed_unpack_avx512(char *array, char *packed, const msv_block_rows *blocks) {
    transpose(array, packed, blocks, MSV_UNPACKING);
}
#endif
