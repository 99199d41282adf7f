/* kept_checkpoint FILE: loads the checkpoint that release 0.1 wrote on 3 ranks. That file is never written
 * again: every later release must open it as it is. */
#include "support/darrays.h"

typedef struct tracer {
    int32_t id;
    float age;
} tracer;

int main(int argc, char **argv) {
    msv_comm *world = msv_init(&argc, &argv);
    msv_grid *grid = msv_grid_new(world, msv_ints(0, 0));
    msv_darray *array = msv_darray_new(grid, int64_t, msv_ints(5, 7), .ghosts = 1);
    int64_t *u = test_tile(array, false);
    int32_t step = 0;
    double time = 0;
    msv_vec(float[3]) places = {0};
    msv_vec(tracer) tracers = {0};
    msv_npz_load(
        world,
        msv_members(msv_npz_parts("tracers", msv_into(&tracers)), msv_npz_value("time", msv_one(time)),
                    msv_npz_array("u", array, msv_span(u, array->elements)),
                    msv_npz_parts("\xce\xbe", msv_into(&places)), msv_npz_value("step", msv_one(step))),
        argv[1]);

    assert_true(step == 1200 && time == 0.125);
    assert_true(places.len == tracers.len && msv_sum(world, tracers.len) == 10);
    size_t first = 0;
    msv_exscan(world, msv_one(tracers.len), msv_one(first), MSV_SUM);
    for (size_t i = 0; i < tracers.len; i++) {
        const float id = (float)(first + i);
        assert_true(tracers.data[i].id == (int32_t)id && tracers.data[i].age == id / 4);
        assert_true(places.data[i][0] == id && places.data[i][1] == id / 2 && places.data[i][2] == -id);
    }
    test_finish_tile(array, u);
    msv_vec_free(&places);
    msv_vec_free(&tracers);
    msv_darray_free(array);
    msv_grid_free(grid);
    msv_finalize();
    return 0;
}
