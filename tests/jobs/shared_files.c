/* What keeps a save whole on NFS, seen from the system calls that it makes. */
#include "support/test.h"
#include "support/wrap.h"

#include <fcntl.h>
#include <missive.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 64 << 10, MAX_PAGES = 128, CASES = 5, SAVES = 2 * CASES };

/* Of this rank's latest save. */
typedef struct record {
    int wrote[MAX_PAGES];
    bool is_open, is_synced;
    int descriptor;
    int64_t closed_at, renamed_at;
} record;

static record seen;
static char names[SAVES][200];
static int renames;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

WRAP(pwrite);
WRAP(fsync);
WRAP(close);
WRAP(rename);

ssize_t wrapped_pwrite(int descriptor, const void *data, size_t bytes, off_t offset) {
    assert_int_equal(fcntl(descriptor, F_GETFL) & O_ACCMODE, O_WRONLY);
    assert_in_range((size_t)offset + bytes, 1, MAX_PAGES * PAGE);
    for (size_t page = (size_t)offset / PAGE; page * PAGE < (size_t)offset + bytes; page++)
        seen.wrote[page] = 1;
    seen.descriptor = descriptor;
    seen.is_open = true;
    seen.is_synced = false;
    return real_pwrite(descriptor, data, bytes, offset);
}

int wrapped_fsync(int descriptor) {
    seen.is_synced |= seen.is_open && descriptor == seen.descriptor;
    return real_fsync(descriptor);
}

int wrapped_close(int descriptor) {
    const int result = real_close(descriptor);
    if (seen.is_open && descriptor == seen.descriptor) {
        assert_true(seen.is_synced);
        seen.is_open = false;
        seen.closed_at = now();
    }
    return result;
}

int wrapped_rename(const char *from, const char *to) {
    seen.renamed_at = now();
    assert_in_range(renames, 0, SAVES - 1);
    (void)snprintf(names[renames], sizeof names[renames], "%s", strrchr(from, '/'));
    for (int earlier = 0; earlier < renames; earlier++)
        assert_string_not_equal(names[earlier], names[renames]);
    renames++;
    return real_rename(from, to);
}

/* Every page has one writer, and the rename comes after the last close. */
static void check_record(msv_comm *comm, const char *path) {
    assert_false(seen.is_open);
    assert_true(msv_max(comm, seen.closed_at) <= msv_max(comm, seen.renamed_at));
    assert_int_equal(msv_sum(comm, seen.closed_at > 0), msv_size(comm));

    struct stat facts;
    assert_int_equal(stat(path, &facts), 0);
    int writers[MAX_PAGES] = {0};
    msv_allreduce(comm, msv_span(seen.wrote, MAX_PAGES), msv_span(writers, MAX_PAGES), MSV_SUM);
    for (size_t page = 0; page < MAX_PAGES; page++)
        assert_int_equal(writers[page], page * PAGE < (size_t)facts.st_size);
    seen = (record){0};
}

static void check_saves(msv_grid *grid, size_t element_size, size_t rows, size_t columns, const char *path) {
    msv_darray *array = msv_darray_new_at(grid, msv_type_make(MSV_KIND_OPAQUE, element_size),
                                          msv_ints(rows, columns), NULL, MSV_HERE);
    char *memory = calloc(array->elements + 1, element_size);
    const msv_buffer tile = msv_bytes(memory, array->elements * element_size);
    msv_npy_save(array, tile, path);
    check_record(grid->comm, path);
    msv_npz_save(grid->comm,
                 msv_members(msv_npz_array("u", array, tile), msv_npz_value("step", msv_value(1)),
                             msv_npz_parts("few", msv_value(grid->rank)), msv_npz_parts("many", tile)),
                 path);
    check_record(grid->comm, path);
    free(memory);
    msv_darray_free(array);
}

int main(int argc, char **argv) {
    /* In the last, the .npy file ends at the end of a page. */
    static const size_t cases[CASES][3] = {
        {8, 301, 299}, {8, 301, 299}, {24, 3, 30011}, {70001, 5, 7}, {128, 1, 6 * PAGE / 128 - 1}};
    msv_comm *world = msv_init(&argc, &argv);
    msv_grid *grid = msv_grid_new(world, msv_ints(1, 0));
    char path[40];
    (void)snprintf(path, sizeof path, "shared-%ld.npy", (long)msv_max(world, getpid()));
    for (int i = 0; i < CASES; i++)
        check_saves(grid, cases[i][0], cases[i][1], cases[i][2], path);
    assert_int_equal(msv_sum(world, renames), SAVES);
    assert_true(grid->rank > 0 || unlink(path) == 0);
    msv_grid_free(grid);
    msv_finalize();
    return 0;
}
