#include "support/darrays.h"

#include <stdlib.h>
#include <string.h>

msv_grid *test_random_grid(msv_comm *comm, int dims) {
    int shape[MSV_MOST_DIMS];
    msv_grid_options options = {0};
    size_t left = (size_t)msv_size(comm);
    for (int axis = 0; axis < dims; axis++) {
        shape[axis] = test_below(2) ? 0 : (int)test_between(1, left);
        left /= shape[axis] ? (size_t)shape[axis] : 1;
        options.periodic[axis] = test_below(2);
    }
    return msv_grid_new_at(comm, msv_span(shape, dims), &options, MSV_HERE);
}

msv_darray *test_random_darray(msv_grid *grid, const size_t *shape, int dims) {
    msv_darray_options options = {.align = test_below(4)};
    size_t *counts = calloc((size_t)dims * (size_t)grid->size, sizeof *counts);
    assert_non_null(counts);
    for (int axis = 0; axis < dims; axis++) {
        options.low[axis] = test_below(dims > 2 ? 3 : 5);
        options.high[axis] = test_below(dims > 2 ? 3 : 5);
        const size_t other = test_below((size_t)axis + 1);
        options.order[axis] = options.order[other];
        options.order[other] = axis;
        if (axis < grid->dims && test_below(2)) {
            size_t *own = counts + axis * grid->size;
            for (size_t i = 0; i < shape[axis]; i++)
                own[test_below((size_t)grid->shape[axis])]++;
            options.counts[axis] = msv_span(own, grid->shape[axis]);
        }
    }
    msv_darray *array =
        msv_darray_new_at(grid, msv_type_of(int64_t), msv_span(shape, dims), &options, MSV_HERE);
    free(counts);
    return array;
}

test_cell test_cell_at(msv_darray *array, size_t offset) {
    test_cell cell = {0};
    for (int axis = 0; axis < array->dims; axis++) {
        const size_t local = offset / array->stride[axis] % array->extent[axis];
        const size_t end = array->low[axis] + array->count[axis];
        cell.index[axis] = (ptrdiff_t)(array->start[axis] + local) - (ptrdiff_t)array->low[axis];
        cell.ghost_axes += local < array->low[axis] || local >= end;
        cell.is_padding |= local >= end + array->high[axis];
    }
    return cell;
}

int64_t test_cell_number(msv_darray *array, const test_cell *cell) {
    int64_t number = 0;
    for (int axis = 0; axis < array->dims; axis++) {
        const ptrdiff_t extent = (ptrdiff_t)array->shape[axis];
        const ptrdiff_t index = cell->index[axis];
        if (extent == 0 || (!array->grid->periodic[axis] && (index < 0 || index >= extent)))
            return TEST_UNTOUCHED;
        number = number * extent + (index % extent + extent) % extent;
    }
    return number;
}

int64_t *test_tile(msv_darray *array, bool numbered) {
    int64_t *tile = malloc(array->elements * sizeof *tile + 1);
    assert_non_null(tile);
    for (size_t i = 0; i < array->elements; i++) {
        const test_cell cell = test_cell_at(array, i);
        tile[i] = numbered && !cell.ghost_axes ? test_cell_number(array, &cell) : TEST_UNTOUCHED;
    }
    return tile;
}

void test_finish_tile(msv_darray *array, int64_t *tile) {
    int64_t *expected = test_tile(array, true);
    assert_memory_equal(tile, expected, array->elements * sizeof *tile);
    free(expected);
    free(tile);
}

void test_check_error(msv_comm *comm, msv_code code, const char *text, const char *file, int line) {
    if (msv_error_code(comm) != code || !strstr(msv_error_text(comm), text)) {
        print_error("expected error %d with \"%s\", but got %d: %s\n", code, text, msv_error_code(comm),
                    msv_error_text(comm));
        _fail(file, line);
    }
    msv_error_clear(comm);
}
