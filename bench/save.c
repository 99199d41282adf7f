/* missive-bench save: msv_npy_save beside dd, each until its file is synced. */
#include "harness/command.h"
#include "harness/payload.h"
#include "harness/statistics.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20, ROW = 8192, MOST_RUNS = 99 };

/* Whether dd wrote the file. The other ranks wait. */
static bool run_dd(const char *path, size_t bytes) {
    char output[PATH_MAX + 8];
    char count[32];
    (void)snprintf(output, sizeof output, "of=%s", path);
    (void)snprintf(count, sizeof count, "count=%zu", bytes / MIB);
    char *arguments[] = {"dd", "if=/dev/zero", output, "bs=1M", count, "conv=fsync", "status=none", NULL};
    pid_t child = 0;
    int status = 1;
    if (bench_job.rank == 0 && posix_spawnp(&child, "dd", NULL, NULL, arguments, environ) == 0)
        (void)waitpid(child, &status, 0);
    return msv_any(bench_job.world, status == 0);
}

static void remove_on_first_rank(const char *path) {
    if (bench_job.rank == 0)
        (void)remove(path);
    bench_sync();
}

/* Times both in turn, and gives the reason if it could not. */
static const char *measure(msv_darray *array, const char *path, size_t runs) {
    const size_t bytes = array->shape[0] * array->shape[1] * sizeof(double);
    double *data = bench_alloc(array->elements * sizeof *data);
    const msv_buffer tile = msv_span(data, array->elements);
    bench_fill(data, array->elements * sizeof *data, (uint64_t)bench_job.rank);
    double dd[MOST_RUNS];
    double missive[MOST_RUNS];
    double ratios[MOST_RUNS];
    for (size_t run = 0; run < runs; run++) {
        remove_on_first_rank(path);
        double start = msv_time();
        if (!run_dd(path, bytes))
            return "dd failed";
        dd[run] = msv_time() - start;
        remove_on_first_rank(path);
        start = msv_time();
        if (msv_npy_save(array, tile, path).error)
            return msv_error_text(array->grid->comm);
        missive[run] = msv_time() - start;
        ratios[run] = dd[run] / missive[run];
    }
    memset(data, BENCH_POISON, array->elements * sizeof *data);
    if (msv_npy_load(array, tile, path).error)
        return msv_error_text(array->grid->comm);
    if (bench_rank_where(!bench_filled(data, array->elements * sizeof *data, (uint64_t)bench_job.rank)) >= 0)
        return "the file does not hold what was saved";
    msv_print(bench_job.world, "%zu MiB from %d x %d tiles: dd %.0f MiB/s, Missive %.0f MiB/s, ratio %.2f\n",
              bytes / MIB, array->grid->shape[0], array->grid->shape[1],
              (double)bytes / MIB / bench_median(dd, runs), (double)bytes / MIB / bench_median(missive, runs),
              bench_median(ratios, runs));
    return NULL;
}

static int run(int argc, char **argv) {
    size_t bytes = (size_t)1 << 30;
    size_t runs = 3;
    const char *parent = ".";
    const bench_option options[] = {
        {"bytes", 'b', "N", "the size of the array, rounded up to MiB (1G)", .size = &bytes, .least = 1,
         .greatest = 1e15},
        {"runs", 'r', "N", "how often each is timed (3)", .size = &runs, .least = 1, .greatest = MOST_RUNS},
        {"folder", 'f', "PATH", "where to write, on a file system that all ranks share (.)", .text = &parent},
        {0}};
    bench_parse(argc, argv, "", options);
    bytes = msv_round_up(bytes, MIB);
    if (bytes / (size_t)bench_job.size > bench_job.memory)
        bench_refuse("%zu bytes do not fit into the memory of %d ranks", bytes, bench_job.size);

    char folder[PATH_MAX - 16];
    (void)snprintf(folder, sizeof folder, "%s/missive-bench-XXXXXX", parent);
    int error = bench_job.rank != 0 || mkdtemp(folder) ? 0 : errno;
    msv_bcast(bench_job.world, msv_one(error));
    if (error)
        bench_refuse("cannot write in %s: %s", parent, strerror(error));
    msv_bcast(bench_job.world, msv_one(folder));
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/array.npy", folder);

    /* With the columns cut, most elements change rank on their way to the file. */
    msv_grid *grid = msv_grid_new(bench_job.world, msv_ints(1, 0));
    msv_darray *array = msv_darray_new(grid, double, msv_ints(bytes / sizeof(double) / ROW, ROW));
    msv_on_error(grid->comm, MSV_ERRORS_RETURN);
    const char *failure = measure(array, path, runs);
    if (failure)
        bench_warn("%s", failure);
    remove_on_first_rank(path);
    remove_on_first_rank(folder);
    msv_darray_free(array);
    msv_grid_free(grid);
    return failure ? BENCH_FAILED : 0;
}

BENCH_COMMAND(save) = {{.name = "save", .description = "times saving a .npy file beside dd", .order = 60},
                       .run = run};
