#include "pattern/io/slabs.h"
#include "support/darrays.h"
#include "support/ranks.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* An array that takes several ranks to write, in a folder of its own. */
typedef struct fixture {
    char folder[32], path[64];
    bool is_first;
    msv_grid *grid;
    msv_darray *array;
    int64_t *tile;
    msv_buffer buffer;
} fixture;

static fixture set_up(void) {
    fixture f = {.folder = "npy-XXXXXX", .is_first = msv_rank(test_world()) == 0};
    assert_true(!f.is_first || mkdtemp(f.folder));
    msv_bcast(test_world(), msv_one(f.folder));
    (void)snprintf(f.path, sizeof f.path, "%s/a.npy", f.folder);
    f.grid = msv_grid_new(test_world(), msv_ints(1, 0));
    f.array = msv_darray_new(f.grid, int64_t, msv_ints(30, 700));
    f.tile = test_tile(f.array, true);
    f.buffer = msv_span(f.tile, f.array->elements);
    return f;
}

/* Also asserts that no temporary file is left. */
static void tear_down(fixture *f) {
    msv_barrier(test_world());
    assert_true(!f->is_first || (unlink(f->path) == 0 && rmdir(f->folder) == 0));
    test_finish_tile(f->array, f->tile);
    msv_darray_free(f->array);
    msv_grid_free(f->grid);
}

static void load_and_check(msv_darray *array, const char *path) {
    int64_t *tile = test_tile(array, false);
    assert_int_equal(msv_npy_load(array, msv_span(tile, array->elements), path).error, MSV_OK);
    test_finish_tile(array, tile);
}

static void any_decomposition_loads_what_another_saved(void **state) {
    (void)state;
    static const size_t shapes[][4] = {{20011}, {2, 9001}, {23, 0, 5}, {3, 11, 19, 29}};
    fixture f = set_up();
    for (int dims = 1; dims <= 4; dims++) {
        msv_grid *savers = test_random_grid(test_world(), dims);
        msv_grid *loaders = test_random_grid(test_world(), dims);
        msv_darray *saved = test_random_darray(savers, shapes[dims - 1], dims);
        msv_darray *loaded = test_random_darray(loaders, shapes[dims - 1], dims);
        int64_t *tile = test_tile(saved, true);
        msv_npy_save(saved, msv_span(tile, saved->elements), f.path);
        const msv_npy_info info = msv_npy_inspect(test_world(), f.path);
        assert_true(info.dims == dims && info.type.kind == MSV_KIND_SIGNED && info.type.size == 8);
        assert_memory_equal(info.shape, saved->shape, sizeof info.shape);
        load_and_check(loaded, f.path);
        test_finish_tile(saved, tile);
        msv_darray_free(saved);
        msv_darray_free(loaded);
        msv_grid_free(savers);
        msv_grid_free(loaders);
    }
    tear_down(&f);
}

static void a_rank_holds_one_small_slab_of_a_huge_array(void **state) {
    (void)state;
    msv_grid *grid = msv_grid_new(test_world(), msv_ints(1, 0));
    msv_darray *array = msv_darray_new(grid, double, msv_ints(3, 1000003, 1000033));
    const msv_call call = {.comm = grid->comm};
    const msv_slabs both[] = {msv_slabs_to_write(&call, array, 128), msv_slabs_to_read(&call, array, true)};
    for (size_t i = 0; i < MSV_LENGTH(both); i++) {
        assert_in_range(both[i].bytes, 1, (4 << 20) + sizeof(double));
        const msv_slab last = msv_slabs_mine(&call, &both[i], both[i].run - 1);
        const size_t tail = msv_sum(grid->comm, msv_slabs_mine(&call, &both[i], both[i].run).bytes);
        size_t end = last.offset + last.bytes;
        assert_in_range(tail, 0, MSV_FILE_PAGE - 1);
        assert_int_equal(msv_max(grid->comm, end) + tail, sizeof(double) * 3 * 1000003 * 1000033);
        msv_exscan(grid->comm, msv_one(end), msv_one(end), MSV_MAX);
        assert_int_equal(msv_slabs_mine(&call, &both[i], 0).offset, end);
    }
    msv_darray_free(array);
    msv_grid_free(grid);
}

/* The ends of slabs cut such elements, and the last is longer than a page. */
static void elements_of_any_size_cross_slabs(void **state) {
    (void)state;
    static const size_t cases[][3] = {{3, 301, 333}, {24, 3, 7001}, {1000, 31, 9}, {70001, 2, 5}};
    fixture f = set_up();
    msv_grid *rows = msv_grid_new(test_world(), msv_ints(0));
    for (size_t i = 0; i < MSV_LENGTH(cases); i++) {
        const msv_type type = msv_type_make(MSV_KIND_OPAQUE, cases[i][0]);
        for (int loads = 0; loads < 2; loads++) {
            msv_darray *array =
                msv_darray_new_at(loads ? rows : f.grid, type, msv_span(cases[i] + 1, 2), NULL, MSV_HERE);
            const size_t bytes = array->elements * type.size;
            char *expected = malloc(2 * bytes + 1);
            assert_non_null(expected);
            for (size_t k = 0; k < array->elements; k++) {
                const test_cell cell = test_cell_at(array, k);
                test_fill(expected + k * type.size, type.size, (uint64_t)test_cell_number(array, &cell));
            }
            if (loads) {
                msv_npy_load(array, msv_bytes(expected + bytes, bytes), f.path);
                assert_int_equal(memcmp(expected + bytes, expected, bytes), 0);
            } else {
                msv_npy_save(array, msv_bytes(expected, bytes), f.path);
            }
            free(expected);
            msv_darray_free(array);
        }
    }
    msv_grid_free(rows);
    tear_down(&f);
}

static void links_rights_and_odd_names_survive(void **state) {
    (void)state;
    fixture f = set_up();
    char odd[320];
    (void)snprintf(odd, sizeof odd, "%s/12:30 \xc3\xa9%%s%0240d", f.folder, 0);
    assert_true(!f.is_first || symlink(strchr(odd, '/') + 1, f.path) == 0);
    msv_npy_save(f.array, f.buffer, f.path);
    assert_true(!f.is_first || chmod(odd, 0640) == 0);
    msv_npy_save(f.array, f.buffer, f.path);
    struct stat facts;
    assert_true(lstat(f.path, &facts) == 0 && S_ISLNK(facts.st_mode));
    assert_true(lstat(odd, &facts) == 0 && (facts.st_mode & 0777) == 0640);
    load_and_check(f.array, odd);
    assert_true(!f.is_first || unlink(odd) == 0);
    tear_down(&f);
}

/* A limit on file sizes stands in for a full disk: at once on the first rank, and midway on the second. */
static void a_failed_save_keeps_the_old_file(void **state) {
    (void)state;
    fixture f = set_up();
    msv_npy_save(f.array, f.buffer, f.path);
    msv_on_error(f.grid->comm, MSV_ERRORS_RETURN);
    int64_t *blank = test_tile(f.array, false);
    for (int full = 0; full < 2 && full < f.grid->size; full++) {
        struct rlimit usual;
        assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
        void (*handler)(int) = signal(SIGXFSZ, SIG_IGN);
        if (f.grid->rank == full)
            assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){30000, usual.rlim_max}), 0);
        msv_npy_save(f.array, msv_span(blank, f.array->elements), f.path);
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
        (void)signal(SIGXFSZ, handler);
        assert_failed_with(f.grid->comm, MSV_ERR_FILE,
                           full ? "writing failed: File too large (on rank 1)" : "no room");
        load_and_check(f.array, f.path);
    }
    free(blank);
    tear_down(&f);
}

static void bad_files_are_errors_on_all_ranks(void **state) {
    (void)state;
    msv_on_error(test_world(), MSV_ERRORS_RETURN);
    fixture f = set_up();
    msv_comm *comm = f.grid->comm;
    assert_int_equal(msv_npy_load(f.array, f.buffer, f.path).error, MSV_ERR_FILE);
    assert_failed_with(comm, MSV_ERR_FILE, "a.npy\": it does not open: No such file");
    assert_int_equal(msv_npy_inspect(comm, f.folder).error, MSV_ERR_FILE);
    assert_failed_with(comm, MSV_ERR_FILE, "it is a folder");
    msv_npy_save(f.array, f.buffer, "no such folder/a.npy");
    assert_failed_with(comm, MSV_ERR_FILE, "its folder does not open");
    msv_npy_save(f.array, f.buffer, NULL);
    assert_failed_with(comm, MSV_ERR_ARGUMENT, "the path is NULL");
    if (f.grid->size > 1) {
        msv_npy_save(f.array, f.buffer, f.grid->rank == 1 ? "other.npy" : f.path);
        assert_failed_with(comm, MSV_ERR_MISMATCH, "\"other.npy\"");
    }
    assert_true(!f.is_first || mkfifo(f.path, 0600) == 0);
    msv_npy_save(f.array, f.buffer, f.path);
    assert_failed_with(comm, MSV_ERR_FILE, "not a regular file");
    msv_npy_load(f.array, f.buffer, f.path);
    assert_failed_with(comm, MSV_ERR_FILE, "not a regular file");
    assert_true(!f.is_first || unlink(f.path) == 0);

    assert_int_equal(msv_npy_save(f.array, f.buffer, f.path).count, f.array->elements);
    msv_darray *reals = msv_darray_new(f.grid, double, msv_ints(30, 700));
    msv_darray *narrow = msv_darray_new(f.grid, int64_t, msv_ints(30, 699));
    msv_npy_load(reals, msv_as(double, f.buffer), f.path);
    assert_failed_with(comm, MSV_ERR_FILE, "but the array is (30, 700) of double");
    msv_npy_load(narrow, msv_span(f.tile, narrow->elements), f.path);
    assert_failed_with(comm, MSV_ERR_FILE, "but the array is (30, 699)");
    msv_npy_load(f.array, msv_span(f.tile, f.array->elements - f.is_first), f.path);
    assert_failed_with(comm, f.is_first ? MSV_ERR_TRUNCATE : MSV_ERR_PEER, "but needs");
    assert_true(!f.is_first || truncate(f.path, 168127) == 0);
    msv_npy_load(f.array, f.buffer, f.path);
    assert_failed_with(comm, MSV_ERR_FILE, "it is truncated: it has 168127 bytes");
    assert_true(!f.is_first || truncate(f.path, 0) == 0);
    msv_npy_load(f.array, f.buffer, f.path);
    assert_failed_with(comm, MSV_ERR_FILE, "it is empty");
    msv_darray_free(reals);
    msv_darray_free(narrow);
    tear_down(&f);
}

RANK_TESTS(npy, cmocka_unit_test(any_decomposition_loads_what_another_saved),
           cmocka_unit_test(a_rank_holds_one_small_slab_of_a_huge_array),
           cmocka_unit_test(elements_of_any_size_cross_slabs),
           cmocka_unit_test(links_rights_and_odd_names_survive),
           cmocka_unit_test(a_failed_save_keeps_the_old_file),
           cmocka_unit_test(bad_files_are_errors_on_all_ranks));
