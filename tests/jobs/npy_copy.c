/* npy_copy [--die] FROM TO...: loads each file and saves it again, for tests/numpy. With --die, the last rank
 * is killed as it writes. */
#include <missive.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

int main(int argc, char **argv) {
    msv_comm *world = msv_init(&argc, &argv);
    const bool dies = argc > 1 && strcmp(argv[1], "--die") == 0;
    msv_grid *grids[] = {msv_grid_new(world, msv_ints(0)), msv_grid_new(world, msv_ints(0, 0))};
    for (int i = 1 + dies; i + 1 < argc; i += 2) {
        msv_npy_info info = msv_npy_inspect(world, argv[i]);
        if (info.dims == 0)
            info.shape[info.dims++] = 1;
        msv_darray *array =
            msv_darray_new_at(grids[info.dims > 1], info.type, msv_span(info.shape, info.dims),
                              &(msv_darray_options){.ghosts = 1}, MSV_HERE);
        void *tile = calloc(array->elements + 1, info.type.size);
        msv_npy_load(array, msv_bytes(tile, array->elements * info.type.size), argv[i]);
        if (dies && msv_rank(world) == msv_size(world) - 1) {
            (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
            (void)setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20});
        }
        msv_npy_save(array, msv_bytes(tile, array->elements * info.type.size), argv[i + 1]);
        free(tile);
        msv_darray_free(array);
    }
    msv_grid_free(grids[0]);
    msv_grid_free(grids[1]);
    msv_finalize();
}
