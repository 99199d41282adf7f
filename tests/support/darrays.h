/* Random distributed arrays of int64_t, and a plain model of what their memory should hold. */
#ifndef MSV_TESTS_SUPPORT_DARRAYS_H
#define MSV_TESTS_SUPPORT_DARRAYS_H

#include "support/test.h"

#include <missive.h>

#define TEST_UNTOUCHED INT64_C(-1)

/* These draw alike on all ranks. The grid may leave ranks spare, and tiles may be empty. */
msv_grid *test_random_grid(msv_comm *comm, int dims);
msv_darray *test_random_darray(msv_grid *grid, const size_t *shape, int dims);

/* What a place in a rank's memory stands for. */
typedef struct test_cell {
    ptrdiff_t index[MSV_MOST_DIMS]; /* global; a ghost's may lie outside the array */
    int ghost_axes;                 /* along how many it lies outside the tile */
    bool is_padding;
} test_cell;

test_cell test_cell_at(msv_darray *array, size_t offset);
/* The number of the element in C order, once periodic axes are wrapped; TEST_UNTOUCHED beyond an edge. */
int64_t test_cell_number(msv_darray *array, const test_cell *cell);

/* A tile that holds TEST_UNTOUCHED, except for the numbers of its own elements if `numbered`. */
int64_t *test_tile(msv_darray *array, bool numbered);
/* Asserts that it is as test_tile makes it with numbers, and frees it. */
void test_finish_tile(msv_darray *array, int64_t *tile);

/* Asserts that the communicator's latest error has this code and holds this text, and clears it. */
#define assert_failed_with(comm, code, text) test_check_error(comm, code, text, __FILE__, __LINE__)
void test_check_error(msv_comm *comm, msv_code code, const char *text, const char *file, int line);

#endif
