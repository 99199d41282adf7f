/* Random layouts, each with the plain list of the bytes that it names. */
#ifndef MSV_TESTS_SUPPORT_LAYOUTS_H
#define MSV_TESTS_SUPPORT_LAYOUTS_H

#include "support/test.h"

#include <missive/layout.h>

typedef struct test_layout {
    msv_layout *layout;
    ptrdiff_t *offsets; /* of each byte, in packed order */
    size_t bytes;
    ptrdiff_t low, high;
} test_layout;

/* Strided, N-dimensional, subarray, indexed, joined or nested, of up to `levels` levels. It may be empty,
 * and may overlap itself. */
test_layout test_layout_random(msv_type type, int levels);
/* Strides count elements. */
test_layout test_layout_of_axes(msv_type type, const msv_axis *axes, size_t count);
/* `lengths` may be NULL. */
test_layout test_layout_of_indices(msv_type type, const size_t *indices, const size_t *lengths, size_t count,
                                   size_t width);
void test_layout_free(test_layout *model);

bool test_layout_overlaps(const test_layout *model);
/* The reference loops. */
void test_layout_pack(const test_layout *model, const char *base, char *packed);
void test_layout_unpack(const test_layout *model, char *base, const char *packed);

#endif
