#include "transfer/box.h"

#include "harness/payload.h"

#include <string.h>

bench_box bench_box_owned(const msv_darray *array, double *tile) {
    bench_box box = {tile, {1}, {array->elements}, 1};
    for (int axis = 0; axis < array->dims; axis++) {
        box.first += array->low[axis] * array->stride[axis];
        box.count[axis + 3 - array->dims] = array->count[axis];
        box.stride[axis + 3 - array->dims] = array->stride[axis];
    }
    return box;
}

bench_box bench_box_packed(const bench_box *box, double *first) {
    bench_box packed = bench_box_matrix(first, box->count[1], box->count[2], box->width);
    packed.count[0] = box->count[0];
    return packed;
}

size_t bench_box_span(const bench_box *box) {
    size_t span = box->width;
    for (int axis = 0; axis < 3; axis++)
        span += (box->count[axis] - 1) * box->stride[axis];
    return bench_box_doubles(box) ? span : 0;
}

MSV_INLINE bool visit(bench_box box, double value, double step, bool fills) {
    bool right = true;
    for (size_t i = 0; i < box.count[0]; i++) {
        for (size_t j = 0; j < box.count[1]; j++) {
            double *element = box.first + i * box.stride[0] + j * box.stride[1];
            for (size_t k = 0; k < box.count[2]; k++, element += box.stride[2]) {
                for (size_t part = 0; part < box.width; part++) {
                    if (fills)
                        element[part] = value;
                    right &= element[part] == value;
                    value += step;
                }
            }
        }
    }
    return right;
}

void bench_box_fill(const bench_box *box, double start, double step) {
    (void)visit(*box, start, step, true);
}

bool bench_box_holds(const bench_box *box, double start, double step) {
    return visit(*box, start, step, false);
}

void bench_box_touch(const bench_box *box, bool writes) {
    const int rows = bench_box_is_transposed(box) ? 2 : 1;
    for (size_t i = 0; i < box->count[0]; i++)
        bench_touch_rows(box->first + i * box->stride[0], box->count[rows], box->count[3 - rows] * box->width,
                         box->stride[rows], writes);
}

MSV_INLINE void move_row(double *restrict to, const double *restrict from, size_t length, bool adds) {
    if (!adds)
        memcpy(to, from, length * sizeof *to);
    for (size_t i = 0; adds && i < length; i++)
        to[i] += from[i];
}

MSV_INLINE void move_rows(const bench_box *to, const bench_box *from, size_t boxes, size_t rows,
                          size_t length, bool adds) {
    const bench_box target = to[0];
    const bench_box source = from[0];
    double *second_target = to[boxes - 1].first;
    const double *second_source = from[boxes - 1].first;
    for (size_t plane = 0; plane < source.count[0]; plane++) {
        size_t out = plane * target.stride[0];
        size_t in = plane * source.stride[0];
        for (size_t row = 0; row < rows; row++, out += target.stride[1], in += source.stride[1]) {
            move_row(target.first + out, source.first + in, length, adds);
            if (boxes == 2)
                move_row(second_target + out, second_source + in, length, adds);
        }
    }
}

/* The compiler is told the length of short rows, as in an application. libc copies longer ones faster. */
MSV_INLINE void move_boxes(const bench_box *to, const bench_box *from, size_t boxes, bool adds) {
    const size_t rows = from->count[1];
    const size_t length = from->count[2] * from->width;
    if (to->stride[1] == length && from->stride[1] == length)
        move_rows(to, from, boxes, 1, rows * length, adds);
    else if (length == 1)
        move_rows(to, from, boxes, rows, 1, adds);
    else if (length == 3)
        move_rows(to, from, boxes, rows, 3, adds);
    else if (length == 16)
        move_rows(to, from, boxes, rows, 16, adds);
    else
        move_rows(to, from, boxes, rows, length, adds);
}

MSV_INLINE void transpose_strip(bench_box to, bench_box from, size_t rows, size_t width) {
    for (size_t column = 0; column < from.count[2]; column++)
        for (size_t row = 0; row < rows; row++)
            move_row(to.first + column * to.stride[2] + row * width,
                     from.first + row * from.stride[1] + column * width, width, false);
}

/* In strips, so that each cache line is used whole before it is evicted. */
static void transpose(const bench_box *to, const bench_box *from) {
    enum { STRIP = 8 };
    for (size_t plane = 0; plane < from->count[0]; plane++) {
        for (size_t row = 0; row < from->count[1]; row += STRIP) {
            bench_box target = *to;
            bench_box source = *from;
            target.first += plane * to->stride[0] + row * to->stride[1];
            source.first += plane * from->stride[0] + row * from->stride[1];
            const size_t rows = msv_min_size(STRIP, from->count[1] - row);
            if (rows == STRIP && from->width == 1)
                transpose_strip(target, source, STRIP, 1);
            else if (rows == STRIP && from->width == 2)
                transpose_strip(target, source, STRIP, 2);
            else
                transpose_strip(target, source, rows, from->width);
        }
    }
}

void bench_box_move(const bench_box *to, const bench_box *from, size_t boxes, bool adds) {
    if (bench_box_is_transposed(to))
        transpose(to, from);
    else if (boxes == 2)
        adds ? move_boxes(to, from, 2, true) : move_boxes(to, from, 2, false);
    else
        adds ? move_boxes(to, from, 1, true) : move_boxes(to, from, 1, false);
}
