/* missive-bench save: msv_npy_save beside dd, and msv_npz_save beside that, each until its file is synced. */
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

typedef enum way { DD, NPY, NPZ_ARRAY, NPZ_PARTS, WAYS } way;
static const char *const way_names[WAYS] = {"dd", "msv_npy_save", "msv_npz_save of an array",
                                            "msv_npz_save of parts"};

/* A checkpoint has a step and a time too. */
static msv_status move(way how, bool loads, msv_darray *array, double *data, const char *path) {
    const msv_buffer tile = msv_span(data, array->elements);
    if (how == NPY)
        return loads ? msv_npy_load(array, tile, path) : msv_npy_save(array, tile, path);
    int step = 1;
    double time = 0.5;
    const msv_npz_member members[] = {
        msv_npz_value("step", msv_one(step)), msv_npz_value("time", msv_one(time)),
        how == NPZ_ARRAY ? msv_npz_array("u", array, tile) : msv_npz_parts("u", tile)};
    msv_comm *comm = array->grid->comm;
    return loads ? msv_npz_load(comm, msv_members_of(members), path)
                 : msv_npz_save(comm, msv_members_of(members), path);
}

/* Times a save, and the load that checks it. Gives the reason if it could not. */
static const char *time_way(way how, msv_darray *array, double *data, const char *path, double *saving,
                            double *loading) {
    const size_t own_bytes = array->elements * sizeof *data;
    remove_on_first_rank(path);
    double start = msv_time();
    if (how == DD ? !run_dd(path, array->shape[0] * array->shape[1] * sizeof *data)
                  : move(how, false, array, data, path).error != MSV_OK)
        return how == DD ? "dd failed" : msv_error_text(array->grid->comm);
    *saving = msv_time() - start;
    if (how == DD)
        return NULL;
    memset(data, BENCH_POISON, own_bytes);
    bench_sync();
    start = msv_time();
    if (move(how, true, array, data, path).error)
        return msv_error_text(array->grid->comm);
    *loading = msv_time() - start;
    return bench_rank_where(!bench_filled(data, own_bytes, (uint64_t)bench_job.rank)) >= 0
               ? "the file does not hold what was saved"
               : NULL;
}

/* Times all in turn, and gives the reason if it could not. What a save finds depends on the one before it, so
 * the order changes. */
static const char *measure(msv_darray *array, const char *path, size_t runs, way first) {
    const size_t mebibytes = array->shape[0] * array->shape[1] * sizeof(double) / MIB;
    const size_t ways = WAYS - first;
    double *data = bench_alloc(array->elements * sizeof *data);
    bench_fill(data, array->elements * sizeof *data, (uint64_t)bench_job.rank);
    double saving[WAYS][MOST_RUNS] = {{0}};
    double loading[WAYS][MOST_RUNS] = {{0}};
    double ratios[WAYS][MOST_RUNS] = {{0}};
    for (size_t run = 0; run < runs; run++) {
        for (size_t turn = 0; turn < ways; turn++) {
            const way how = (way)(first + (run + turn) % ways);
            const char *failure = time_way(how, array, data, path, &saving[how][run], &loading[how][run]);
            if (failure)
                return failure;
        }
        for (way how = NPY; how < WAYS; how++)
            ratios[how][run] = saving[how == NPY ? DD : NPY][run] / saving[how][run];
    }
    msv_comm *world = bench_job.world;
    msv_print(world, "%zu MiB from %d x %d tiles\n", mebibytes, array->grid->shape[0], array->grid->shape[1]);
    for (way how = first; how < WAYS; how++) {
        msv_print(world, "%-24s %6.0f MiB/s", way_names[how],
                  (double)mebibytes / bench_median(saving[how], runs));
        if (how > first)
            msv_print(world, ", ratio %.2f to %s", bench_median(ratios[how], runs),
                      way_names[how == NPY ? DD : NPY]);
        if (how > DD)
            msv_print(world, "; loads from the cache at %.0f MiB/s",
                      (double)mebibytes / bench_median(loading[how], runs));
        msv_print(world, "\n");
    }
    return NULL;
}

static int run(int argc, char **argv) {
    size_t bytes = (size_t)1 << 30;
    size_t runs = 3;
    const char *parent = ".";
    bool skips_dd = false;
    const bench_option options[] = {
        {"bytes", 'b', "N", "the size of the array, rounded up to MiB (1G)", .size = &bytes, .least = 1,
         .greatest = 1e15},
        {"runs", 'r', "N", "how often each is timed (3)", .size = &runs, .least = 1, .greatest = MOST_RUNS},
        {"folder", 'f', "PATH", "where to write, on a file system that all ranks share (.)", .text = &parent},
        {"no-dd", 0, NULL, "times only Missive", .flag = &skips_dd},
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
    (void)snprintf(path, sizeof path, "%s/saved", folder);

    /* With the columns cut, most elements change rank on their way to the file. */
    msv_grid *grid = msv_grid_new(bench_job.world, msv_ints(1, 0));
    msv_darray *array = msv_darray_new(grid, double, msv_ints(bytes / sizeof(double) / ROW, ROW));
    msv_on_error(grid->comm, MSV_ERRORS_RETURN);
    const char *failure = measure(array, path, runs, skips_dd ? NPY : DD);
    if (failure)
        bench_warn("%s", failure);
    remove_on_first_rank(path);
    remove_on_first_rank(folder);
    msv_darray_free(array);
    msv_grid_free(grid);
    return failure ? BENCH_FAILED : 0;
}

BENCH_COMMAND(save) = {
    {.name = "save", .description = "times saving .npy and .npz files beside dd", .order = 60}, .run = run};
