/* Grids and distributed arrays. */
#include "scenario.h"

#include <math.h>
#include <string.h>

typedef struct field {
    msv_darray *array;
    int64_t *values;
} field;

static msv_buffer buffer_of(const field *data) {
    return msv_span(data->values, data->array->elements);
}

/* The element at a place in this rank's memory, whose ghosts wrap around. */
static int64_t value_at(const stage *self, msv_darray *array, size_t row, size_t column) {
    const size_t place[] = {row, column};
    size_t index = 0;
    for (int axis = 0; axis < 2; axis++)
        index =
            index * array->shape[axis] +
            (array->start[axis] + place[axis] + array->shape[axis] - array->low[axis]) % array->shape[axis];
    return stage_value(self, 0, index);
}

static void expect_tile(stage *self, const field *data, size_t ghosts, const char *what) {
    msv_darray *array = data->array;
    if (array->count[0] == 0 || array->count[1] == 0)
        return;
    for (size_t row = array->low[0] - ghosts; row < array->low[0] + array->count[0] + ghosts; row++)
        for (size_t column = array->low[1] - ghosts; column < array->low[1] + array->count[1] + ghosts;
             column++)
            stage_expect(self,
                         data->values[row * array->stride[0] + column * array->stride[1]] ==
                             value_at(self, array, row, column),
                         what);
}

static bool describe(stage *self, msv_grid *grid, size_t ghosts, field *data) {
    const size_t side = 2 + (size_t)sqrt((double)self->count * self->ranks);
    data->array = msv_darray_new(grid, int64_t, msv_ints(side, side + 1), .ghosts = ghosts);
    if (!stage_made(self, data->array, grid->comm))
        return false;
    data->values = stage_take(self, data->array->elements, sizeof *data->values);
    return true;
}

static size_t whole_count(const stage *self, const field *data) {
    return self->rank == 0 ? data->array->shape[0] * data->array->shape[1] : 0;
}

static bool scatter(stage *self, const field *data) {
    const size_t count = whole_count(self, data);
    int64_t *whole = stage_take(self, count, sizeof *whole);
    for (size_t i = 0; i < count; i++)
        whole[i] = stage_value(self, 0, i);
    return stage_passed(self, msv_scatter_tiles(data->array, msv_span(whole, count), buffer_of(data)).error);
}

static void gather(stage *self, const field *data) {
    msv_vec(int64_t) whole = {0};
    if (stage_passed(self, msv_gather_tiles(data->array, buffer_of(data), msv_into(&whole)).error)) {
        stage_expect(self, whole.len == whole_count(self, data), "the size of a gathered array");
        for (size_t i = 0; i < whole.len; i++)
            stage_expect(self, whole.data[i] == stage_value(self, 0, i), "a gathered array");
    }
    msv_vec_free(&whole);
}

/* Runs a plan once, if it could be made, and frees it. */
static bool run_once(stage *self, msv_plan *plan, const field *from, msv_buffer to) {
    const bool passed =
        stage_made(self, plan, from->array->grid->comm) &&
        (self->seed / 2 % 2 ? stage_ran(self, plan, buffer_of(from), to)
                            : stage_passed(self, msv_plan_run(plan, buffer_of(from), .to = to).error));
    msv_plan_free(plan);
    return passed;
}

/* A second field, on the faces of the first and of another type. */
static bool exchange_with_faces(stage *self, const field *data) {
    msv_comm *comm = data->array->grid->comm;
    msv_darray *faces =
        msv_darray_like(data->array, .type = msv_type_of(short), .staggered = {true}, .ghosts = 1);
    if (!stage_made(self, faces, comm))
        return false;
    short *ranks = stage_take(self, faces->elements, sizeof *ranks);
    for (size_t i = 0; i < faces->elements; i++)
        ranks[i] = (short)self->rank;
    msv_plan *plan = msv_plan_halo(data->array, .corners = true, .also = msv_darrays(faces));
    const bool passed =
        stage_made(self, plan, comm) &&
        stage_passed(
            self,
            msv_plan_run(plan, buffer_of(data), .also = msv_arrays(msv_span(ranks, faces->elements))).error);
    if (passed && faces->count[0] && faces->count[1])
        stage_expect(self,
                     ranks[0] == (short)msv_darray_owner(faces, msv_ints((int64_t)faces->start[0] - 1,
                                                                         (int64_t)faces->start[1] - 1)),
                     "the corner of a second field");
    msv_plan_free(plan);
    msv_darray_free(faces);
    return passed;
}

void play_halo(stage *self) {
    msv_grid *grid = msv_grid_new(self->comm, msv_ints(0, 0), .periodic = {true, true});
    const size_t ghosts = 1 + self->seed % 2;
    field data = {0};
    if (stage_made(self, grid, self->comm) && describe(self, grid, ghosts, &data) && scatter(self, &data) &&
        (self->seed % 3 == 1 ? exchange_with_faces(self, &data)
                             : run_once(self, msv_plan_halo(data.array, .corners = true), &data, MSV_NONE))) {
        expect_tile(self, &data, ghosts, "a tile or its halo");
        gather(self, &data);
    }
    msv_darray_free(data.array);
    (void)stage_passed(self, msv_grid_free(grid).error);
}

void play_transpose(stage *self) {
    msv_grid *rows = msv_grid_new(self->comm, msv_ints(0, 1));
    msv_grid *columns = NULL;
    field from = {0};
    field to = {0};
    if (stage_made(self, rows, self->comm)) {
        columns = msv_grid_new(self->comm, msv_ints(1, 0));
        if (stage_made(self, columns, self->comm) && describe(self, rows, 0, &from) &&
            describe(self, columns, 1, &to) && scatter(self, &from) &&
            run_once(self, msv_plan_redistribute(from.array, to.array), &from, buffer_of(&to)))
            expect_tile(self, &to, 0, "a redistributed tile");
    }
    msv_darray_free(from.array);
    msv_darray_free(to.array);
    (void)stage_passed(self, msv_grid_free(columns).error);
    (void)stage_passed(self, msv_grid_free(rows).error);
}

void play_blocks(stage *self) {
    msv_grid *grid = msv_grid_new(self->comm, msv_ints(0, 0));
    if (stage_made(self, grid, self->comm)) {
        msv_grid *block = msv_grid_block(grid, msv_ints(0, 1));
        if (stage_made(self, block, grid->comm))
            stage_expect(self, msv_sum(block->comm, 1) == grid->shape[0], "the size of a block");
        msv_comm *along = msv_grid_along(grid, msv_ints(0));
        if (stage_made(self, along, grid->comm))
            stage_expect(self, msv_rank(along) == grid->coords[0], "the order along an axis");
        (void)stage_passed(self, msv_comm_free(along).error);
        (void)stage_passed(self, msv_grid_free(block).error);
    }
    (void)stage_passed(self, msv_grid_free(grid).error);
}

static void play_checkpoint(stage *self, const field *saved, const field *loaded) {
    int64_t pair[2][2] = {{self->rank, 0}, {self->rank, 0}};
    msv_layout *column = msv_layout_strided(int64_t, 2, 1, 2);
    msv_vec(int64_t) part = {0};
    msv_vec(int) steps = {0};
    msv_vec(msv_npz_entry) entries = {0};
    memset(loaded->values, 0, loaded->array->elements * sizeof *loaded->values);
    if (stage_made(self, column, NULL) &&
        stage_passed(self, msv_npz_save(self->comm,
                                        msv_members(msv_npz_array("u", saved->array, buffer_of(saved)),
                                                    msv_npz_parts("p", msv_view(pair[0], column)),
                                                    msv_npz_value("step", msv_value(7))),
                                        "scenario.npz")
                               .error) &&
        stage_passed(self, msv_npz_list(self->comm, msv_into(&entries), "scenario.npz").error) &&
        stage_passed(self, msv_npz_load(self->comm,
                                        msv_members(msv_npz_value("step", msv_into(&steps)),
                                                    msv_npz_parts("p", msv_into(&part)),
                                                    msv_npz_parts("p", msv_view(pair[0] + 1, column)),
                                                    msv_npz_array("u", loaded->array, buffer_of(loaded))),
                                        "scenario.npz")
                               .error)) {
        expect_tile(self, loaded, 0, "a tile from a checkpoint");
        stage_expect(self, entries.len == 3 && !entries.data[2].info.error, "the list of members");
        stage_expect(self, steps.len == 1 && steps.data[0] == 7, "a value from a checkpoint");
        stage_expect(self, part.len == 2 && part.data[1] == self->rank && pair[1][1] == self->rank, "a part");
    }
    msv_vec_free(&part);
    msv_vec_free(&steps);
    msv_vec_free(&entries);
    msv_layout_free(column);
}

void play_file(stage *self) {
    msv_grid *grid = msv_grid_new(self->comm, msv_ints(0, 0));
    field saved = {0};
    field loaded = {0};
    if (stage_made(self, grid, self->comm) && describe(self, grid, 1, &saved) &&
        describe(self, grid, 0, &loaded) && scatter(self, &saved) &&
        stage_passed(self, msv_npy_save(saved.array, buffer_of(&saved), "scenario.npy").error) &&
        stage_passed(self, msv_npy_inspect(grid->comm, "scenario.npy").error) &&
        stage_passed(self, msv_npy_load(loaded.array, buffer_of(&loaded), "scenario.npy").error)) {
        expect_tile(self, &loaded, 0, "a loaded tile");
        play_checkpoint(self, &saved, &loaded);
    }
    msv_darray_free(saved.array);
    msv_darray_free(loaded.array);
    (void)stage_passed(self, msv_grid_free(grid).error);
}
