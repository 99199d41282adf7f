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
    bool plain; /* the round uses the twin */
    void (*round)(struct program *p);
    bool (*is_right)(const struct program *p);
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
    RUN_EITHER(p, allgather, &p->mine, &p->all);
    bench_consume(p->all.data, p->all.len * sizeof(double));
}

static bool gathered(const program *p) {
    return allgather_is_right(&p->all, bench_job.size, p->size);
}

static void sort(program *p) {
    generate_keys(&p->sorter, bench_job.rank, p->size);
    RUN_EITHER(p, sort, &p->sorter);
}

static bool sorted(const program *p) {
    return keys_are_sorted(bench_job.world, &p->sorter);
}

static void explore(program *p) {
    search_start(&p->search, bench_job.rank, bench_job.size, p->size, p->reach);
    RUN_EITHER(p, search, &p->search);
}

static bool explored(const program *p) {
    return levels_are_right(&p->search);
}

static void diffuse_plate(program *p) {
    p->heat.size = (size_t)sqrt((double)p->size);
    p->heat.step = 0;
    p->heat.last_step = 200;
    RUN_EITHER(p, heat, &p->heat);
}

static bool diffused(const program *p) {
    return bench_job.rank != 0 || heat_error(&p->heat) <= heat_tolerance(&p->heat);
}

static void by_missive(void *state, size_t rounds) {
    program *p = state;
    for (p->plain = false; rounds--;)
        p->round(p);
}

#if MSV_HAVE_MPI
static void by_twin(void *state, size_t rounds) {
    program *p = state;
    for (p->plain = true; rounds--;)
        p->round(p);
}
#endif

/* The other rounds overwrite their results as they make their input. */
static void reset(void *state) {
    ((program *)state)->all.len = 0;
    ((program *)state)->heat.whole.len = 0;
}

static bool check(void *state) {
    const program *p = state;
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
