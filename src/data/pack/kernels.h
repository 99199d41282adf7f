/* The loops that move bytes between an array and its packed form. None reads or writes a gap. */
#ifndef MSV_DATA_PACK_KERNELS_H
#define MSV_DATA_PACK_KERNELS_H

#include "base/compiler.h"
#include "base/host/cpu.h"

#include <stdbool.h>
#include <stdint.h>

/* Indexes the tables of kernels. */
typedef enum msv_way { MSV_PACKING, MSV_UNPACKING } msv_way;

/* X(longest, head, tail): a block of up to `longest` bytes moves as its first `head` and its last `tail`
 * bytes. Longer ones, the last class, take a loop. */
/* clang-format off */
#define MSV_BLOCK_CLASSES(X, ...)                                                                       \
    X(1, 1, 0, __VA_ARGS__) X(2, 2, 0, __VA_ARGS__) X(3, 2, 1, __VA_ARGS__) X(4, 4, 0, __VA_ARGS__)     \
    X(7, 4, 4, __VA_ARGS__) X(8, 8, 0, __VA_ARGS__) X(12, 8, 4, __VA_ARGS__) X(15, 8, 8, __VA_ARGS__)   \
    X(16, 16, 0, __VA_ARGS__) X(24, 16, 8, __VA_ARGS__) X(31, 16, 16, __VA_ARGS__)                      \
    X(32, 32, 0, __VA_ARGS__) X(40, 32, 8, __VA_ARGS__) X(63, 32, 32, __VA_ARGS__)                      \
    X(64, 64, 0, __VA_ARGS__) X(128, 64, 64, __VA_ARGS__) X(SIZE_MAX, 0, 0, __VA_ARGS__)
/* clang-format on */

enum {
    MSV_BLOCK_CLASS_COUNT = 17,
    MSV_LONG_CLASS = MSV_BLOCK_CLASS_COUNT - 1,
    MSV_LONG_BLOCK = 129,
    MSV_HUGE_BLOCK = 4096 /* from here on, the C library's memcpy is faster */
};

static inline unsigned msv_block_class(size_t block) {
#define MSV_IS_LONGER(longest, ...) +(block > (longest))
    return 0U MSV_BLOCK_CLASSES(MSV_IS_LONGER, );
#undef MSV_IS_LONGER
}

/* `count` steps, at least one, each of `stride` bytes in the array and `pitch` bytes in packed order. */
typedef struct msv_loop {
    size_t count;
    ptrdiff_t stride;
    size_t pitch;
} msv_loop;

typedef struct msv_block_rows {
    size_t bytes; /* of each */
    msv_loop outer, inner;
    ptrdiff_t ahead; /* from a block to the one to prefetch meanwhile; 0 for none */
} msv_block_rows;

/* A list of offsets ends with this many spare ones, so that a kernel can look ahead. */
enum { MSV_INDICES_AHEAD = 32 };

typedef struct msv_block_list {
    size_t bytes; /* of each */
    size_t count, pitch;
    const int32_t *offsets;
    bool prefetches;
} msv_block_list;

/* The address may lie anywhere: a prefetch never faults. */
MSV_INLINE void msv_prefetch(const char *array, ptrdiff_t offset, msv_way way) {
    const void *line = msv_cpu_line_at((uintptr_t)array + (uintptr_t)offset);
    if (way == MSV_PACKING)
        __builtin_prefetch(line);
    else
        __builtin_prefetch(line, 1);
}

enum { MSV_WORD = 4 };

/* Small items, of which one permute packs several: two lines of the array into one of packed data. The window
 * starts at the lowest byte of an item, and counts in lanes, which are words if they can be and else bytes.
 */
typedef struct msv_window {
    uint8_t items;         /* that fit; 0 if the window is of no use */
    uint8_t items_in_half; /* that fit with vectors of half the width */
    uint8_t lane_bytes;
    uint8_t item_lanes, stride_lanes;
    uint64_t taken[2];                 /* a bit for each lane of the array */
    uint8_t array_lane[MSV_LINE];      /* of each packed lane */
    uint8_t packed_lane[2 * MSV_LINE]; /* of each lane of the array that is taken */
} msv_window;

enum { MSV_FIELD_WIDTHS = 3, MSV_FIELD_MOVES = 8 };

/* The runs of one item, as a few moves of 16, 8 and 4 bytes. It starts as zeros. */
typedef struct msv_fields {
    uint8_t counts[MSV_FIELD_WIDTHS];
    ptrdiff_t to[2][MSV_FIELD_MOVES]; /* where each way writes, which is where the other reads */
    ptrdiff_t last;                   /* the offset in the array of the latest move */
} msv_fields;

/* Adds the run at `offset` in the array and `start` in packed order. Fails if the moves do not suffice. */
bool msv_fields_add(msv_fields *fields, ptrdiff_t offset, size_t start, size_t bytes);
void msv_fields_move(const msv_fields *fields, char *array, char *packed, const msv_loop *items,
                     ptrdiff_t ahead, msv_way way);

enum { MSV_LONGEST_PAIRED = 32 };

/* Moves each block together with a second one, `distance` further in the array. All touch in packed order. */
void msv_block_pairs_move(char *array, char *packed, const msv_block_rows *pairs, ptrdiff_t distance,
                          msv_way way);

typedef struct msv_shape msv_shape;

typedef struct msv_shape_part {
    msv_shape *shape; /* NULL for a run of bytes */
    ptrdiff_t offset;
    size_t start; /* in packed order; one more entry closes the list */
} msv_shape_part;

typedef void msv_strided_kernel(char *array, char *packed, const msv_block_rows *blocks);
typedef void msv_indexed_kernel(char *array, char *packed, const msv_block_list *blocks);
/* Returns the number of items moved, which may leave a few. */
typedef size_t msv_window_kernel(char *array, char *packed, const msv_window *window, size_t count,
                                 ptrdiff_t ahead);

/* Moves parts that are runs, up to but without `end`. */
typedef void msv_runs_kernel(char *array, char *packed, const msv_shape_part *part,
                             const msv_shape_part *end);

typedef struct msv_pack_kernels {
    msv_strided_kernel *strided[2][MSV_BLOCK_CLASS_COUNT];
    msv_indexed_kernel *indexed[2][MSV_BLOCK_CLASS_COUNT];
    /* The rest may be NULL. */
    msv_window_kernel *word_window[2], *byte_window[2];
    msv_runs_kernel *short_runs[2];
    /* For blocks of 4 or 8 bytes that touch in packed order along `outer`, and in the array along
     * `inner`. */
    msv_strided_kernel *transposed[2];
} msv_pack_kernels;

const msv_pack_kernels *msv_pack_kernels_for(msv_simd simd);

#if defined(__x86_64__)
msv_window_kernel msv_window_pack_avx2, msv_window_pack_avx512, msv_window_unpack_avx512;
msv_window_kernel msv_window_pack_vbmi, msv_window_unpack_vbmi;
msv_runs_kernel msv_runs_pack_avx512, msv_runs_unpack_avx512;
msv_strided_kernel msv_transposed_pack_avx512, msv_transposed_unpack_avx512;
#endif

#endif
