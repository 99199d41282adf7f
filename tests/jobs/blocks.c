/* Grids and blocks that need 24 ranks. */
#include "support/test.h"

#include <missive.h>

typedef struct blocking {
    int grid[3], block[3]; /* rows, columns, batches */
    int members[24];       /* block after block */
    int sizes[6];
} blocking;

static const blocking blockings[] = {
    {{4, 4, 1}, {2, 2, 1}, {0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15}, {4, 4, 4, 4}},
    {{2, 2, 4}, {1, 1, 4}, {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}, {4, 4, 4, 4}},
    {{2, 4, 2}, {1, 2, 2}, {0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15}, {4, 4, 4, 4}},
    {{1, 6, 4},
     {1, 2, 2},
     {0, 1, 6, 7, 2, 3, 8, 9, 4, 5, 10, 11, 12, 13, 18, 19, 14, 15, 20, 21, 16, 17, 22, 23},
     {4, 4, 4, 4, 4, 4}},
    {{4, 4, 1}, {3, 3, 1}, {0, 1, 2, 4, 5, 6, 8, 9, 10, 3, 7, 11, 12, 13, 14, 15}, {9, 3, 3, 1}}};

static void check_block(const blocking *expected, msv_grid *block) {
    msv_grid *grid = block->whole;
    const int *members = expected->members;
    for (int before = 0; before < block->block; before++)
        members += expected->sizes[before];
    assert_int_equal(block->size, expected->sizes[block->block]);
    assert_int_equal(block->size, msv_size(block->comm));
    assert_int_equal(block->blocks, grid->size == 24 ? 6 : 4);
    int gathered[24];
    msv_allgather(block->comm, msv_one(grid->rank), msv_span(gathered, 24));
    assert_memory_equal(gathered, members, (size_t)block->size * sizeof(int));

    const int *at = block->coords;
    const int *shape = block->shape;
    assert_int_equal(block->rank,
                     at[MSV_COLUMN] + shape[MSV_COLUMN] * (at[MSV_ROW] + shape[MSV_ROW] * at[MSV_BATCH]));
    assert_int_equal(msv_grid_rank(block, msv_rcb(at[MSV_ROW], at[MSV_COLUMN], at[MSV_BATCH])), block->rank);
    assert_int_equal(msv_grid_rank(grid, msv_span(block->start, 3)), members[0]);
    const msv_coords last = msv_grid_coords(grid, members[block->size - 1]);
    for (int axis = 0; axis < 3; axis++) {
        assert_int_equal(block->start[axis] + at[axis], grid->coords[axis]);
        assert_int_equal(block->start[axis] + shape[axis] - 1, last.at[axis]);
    }
}

int main(int argc, char **argv) {
    msv_comm *world = msv_init(&argc, &argv);
    for (const blocking *b = blockings; b < blockings + sizeof blockings / sizeof *b; b++) {
        msv_grid *grid = msv_grid_new(world, msv_rcb(b->grid[0], b->grid[1], b->grid[2]));
        msv_grid *block = msv_grid_block(grid, msv_rcb(b->block[0], b->block[1], b->block[2]));
        assert_int_equal(block->spare, msv_rank(world) >= b->grid[0] * b->grid[1] * b->grid[2]);
        if (!block->spare)
            check_block(b, block);
        msv_grid_free(block);
        msv_grid_free(grid);
    }
    msv_finalize();
}
