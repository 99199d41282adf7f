/* Whole examples beside their plain-MPI twins. A round includes making the input. */
#include "compare/compare.h"

#include "../../examples/twins/allgather_missive.h"
#include "../../examples/twins/bfs_missive.h"
#include "../../examples/twins/heat_missive.h"
#include "../../examples/twins/sample_sort_missive.h"
#if MSV_HAVE_MPI
#include "../../examples/twins/allgather_mpi.h"
#include "../../examples/twins/bfs_mpi.h"
#include "../../examples/twins/heat_mpi.h"
#include "../../examples/twins/sample_sort_mpi.h"
#endif

typedef struct program {
    size_t size, reach;
    bool plain;     /* the round uses the twin */
    uint64_t shift; /* added to the values or keys of a round that is verified */
    void (*round)(struct program *p);
    bool (*is_right)(struct program *p);
    doubles mine, all;
    sorter sorter;
    search search;
    heat heat;
} program;

/* Calls `name_with_missive` or `name_with_mpi`. */
#define RUN_EITHER(p, name, ...)                                              \
    BENCH_IF_MPI((p)->plain ? name##_with_mpi(MPI_COMM_WORLD, __VA_ARGS__) :) \
    name##_with_missive(bench_job.world, __VA_ARGS__)

static void gather(program *p) {
    allgather_fill(&p->mine, bench_job.rank, p->size);
    for (size_t i = 0; p->shift && i < p->mine.len; i++)
        p->mine.data[i] += (double)p->shift;
    RUN_EITHER(p, allgather, &p->mine, &p->all);
    bench_consume(p->all.data, p->all.len * sizeof(double));
}

static bool gathered(program *p) {
    for (size_t i = 0; i < p->all.len; i++)
        p->all.data[i] -= (double)bench_epoch;
    return allgather_is_right(&p->all, bench_job.size, p->size);
}

static void sort(program *p) {
    generate_keys(&p->sorter, bench_job.rank, p->size);
    for (size_t i = 0; p->shift && i < p->sorter.keys.len; i++)
        p->sorter.keys.data[i] += p->shift;
    RUN_EITHER(p, sort, &p->sorter);
}

static bool sorted(program *p) {
    for (size_t i = 0; i < p->sorter.keys.len; i++)
        p->sorter.keys.data[i] -= bench_epoch;
    return keys_are_sorted(bench_job.world, &p->sorter);
}

static void explore(program *p) {
    search_start(&p->search, bench_job.rank, bench_job.size, p->size, p->reach);
    RUN_EITHER(p, search, &p->search);
}

static bool explored(program *p) {
    return levels_are_right(&p->search);
}

static void diffuse_plate(program *p) {
    p->heat.size = (size_t)sqrt((double)p->size);
    p->heat.step = 0;
    p->heat.last_step = 200;
    RUN_EITHER(p, heat, &p->heat);
}

static bool diffused(program *p) {
    return bench_job.rank != 0 || heat_error(&p->heat) <= heat_tolerance(&p->heat);
}

BENCH_LOOP(by_missive, program *p, p->plain = false; p->round(p))
BENCH_IF_MPI(BENCH_LOOP(by_twin, program *p, p->plain = true; p->round(p)))

/* The other rounds overwrite their results as they make their input. A search and a diffusion send other
 * values at each step. */
static void reset(void *state) {
    program *p = state;
    p->shift = bench_epoch;
    p->all.len = p->heat.whole.len = 0;
}

static bool check(void *state) {
    program *p = state;
    return p->is_right(p);
}

static void race(const char *name, const char *unit, program p) {
    if (!bench_row(p.size * sizeof(uint64_t), 8 * p.size * sizeof(uint64_t), "%s of %zu %s", name, p.size,
                   unit))
        return;
    bench_measure(
        &(bench_race){&p, by_missive, .reset = reset, .check = check, BENCH_RIVALS({"plain MPI", by_twin})});
    msv_vec_free(&p.mine);
    msv_vec_free(&p.all);
    sorter_free(&p.sorter);
    search_free(&p.search);
    heat_free(&p.heat);
}

static void run(void) {
    static const size_t sizes[] = {100, 100000};
    for (const size_t *size = sizes; size < sizes + MSV_LENGTH(sizes); size++) {
        race("allgather", "values", (program){*size, .round = gather, .is_right = gathered});
        race("sample sort", "keys", (program){*size, .round = sort, .is_right = sorted});
        race("deep search", "vertices", (program){*size, 20, .round = explore, .is_right = explored});
        race("shallow search", "vertices", (program){*size, *size, .round = explore, .is_right = explored});
    }
    for (size_t edge = 64; edge <= 512; edge *= 8)
        race("heat", "cells", (program){edge * edge, .round = diffuse_plate, .is_right = diffused});
}

BENCH_GROUP(examples) = {{"examples", "whole examples beside their plain-MPI twins", .order = 90}, run};
