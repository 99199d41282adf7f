/* A box of elements within an array of doubles: a face, a tile or a block. */
#ifndef BENCH_TRANSFER_BOX_H
#define BENCH_TRANSFER_BOX_H

#include <missive.h>

typedef struct bench_box {
    double *first;
    size_t count[3];
    size_t stride[3]; /* in doubles. They fall, unless the box is transposed: then the last two are swapped */
    size_t width;     /* doubles in an element: 2 for a complex number */
} bench_box;

static inline bench_box bench_box_matrix(double *first, size_t rows, size_t columns, size_t width) {
    return (bench_box){first, {1, rows, columns}, {rows * columns * width, columns * width, width}, width};
}

/* What this rank owns of an array of 2 or 3 dimensions, which become the box's last axes. */
bench_box bench_box_owned(const msv_darray *array, double *tile);

/* `count` layers along an axis, from `start` on. They may lie outside the box, as ghosts do. */
static inline bench_box bench_box_slice(bench_box box, int axis, ptrdiff_t start, size_t count) {
    box.first += start * (ptrdiff_t)box.stride[axis];
    box.count[axis] = count;
    return box;
}

/* The same elements without gaps, from `first` on. */
bench_box bench_box_packed(const bench_box *box, double *first);

static inline size_t bench_box_doubles(const bench_box *box) {
    return box->count[0] * box->count[1] * box->count[2] * box->width;
}

static inline bool bench_box_is_transposed(const bench_box *box) {
    return box->stride[2] != box->width;
}

/* The doubles from its first to its last, with the gaps. */
size_t bench_box_span(const bench_box *box);

/* Sets the n-th double to `start` + n * `step`. */
void bench_box_fill(const bench_box *box, double start, double step);
bool bench_box_holds(const bench_box *box, double start, double step);
/* Rewrites it, or reads it, for --touch. */
void bench_box_touch(const bench_box *box, bool writes);

/* Copies or adds 1 or 2 boxes of one shape, in one pass: the two faces across an array's last axis share
 * cache lines. Only a single box that is copied to may be transposed. */
void bench_box_move(const bench_box *to, const bench_box *from, size_t boxes, bool adds);

#endif
