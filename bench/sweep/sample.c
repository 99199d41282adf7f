#include "sweep/sample.h"

#include "compare/race.h"
#include "harness/statistics.h"
#include "work/link.h"

#include <math.h>

/* The iterations of a point stop at whichever comes first. */
#define MOST_BYTES ((size_t)512 << 20)
#define MOST_SECONDS 3.0
#define BATCH_SECONDS 1e-3

typedef struct series {
    bench_via via;
    bool reference; /* without the load, or with the barrier alone */
    double *seconds;
} series;

/* Each library's own, so that neither starts with the other's skew. */
static void barrier(bench_via via) {
    if (via == BENCH_VIA_MISSIVE)
        msv_barrier(bench_job.world);
    else
        bench_sync();
}

/* The server answers, so it is ready before its client starts the clock. */
static void handshake(const bench_link *pair, bench_via via) {
    if (pair->client)
        bench_signal(pair, via);
    bench_await_signal(pair, via);
    if (!pair->client)
        bench_signal(pair, via);
}

/* Gives 0 on a rank whose time does not count. */
static double iterate(const bench_point *point, const bench_link *pair, const series *run) {
    const bench_race *race = &point->race;
    bench_loop *const loop = bench_loop_via(race, run->via);
    const bool on_pairs = bench_runs_on_pairs(point->sweep);
    const bool until_barrier = point->sweep->timing == BENCH_LESS_BARRIER;
    if (on_pairs)
        handshake(pair, run->via);
    else
        barrier(run->via);
    if (on_pairs && !pair->client) {
        loop(race->state, 1);
        return 0;
    }
    const double start = msv_time();
    if (!until_barrier || !run->reference)
        loop(race->state, 1);
    if (until_barrier)
        barrier(run->via);
    const double seconds = (msv_time() - start) / (race->legs ? race->legs : 1);
    return until_barrier && bench_job.rank != 0 ? 0 : seconds;
}

/* Gives the time that the batch took, alike on all ranks. */
static double run_batch(bench_point *point, const bench_link *pair, const series *run, size_t first,
                        size_t count) {
    point->load.microseconds = run->reference ? 0 : (double)point->parameter;
    bench_sync();
    if (first == 0 || count > 2)
        (void)iterate(point, pair, run);
    const double start = msv_time();
    for (size_t i = first; i < first + count; i++)
        run->seconds[i] = iterate(point, pair, run);
    double elapsed = msv_time() - start;
    bench_greatest(&elapsed, 1);
    return elapsed;
}

/* Gives the number of samples in each series, which it sorts. */
static size_t run_series(bench_point *point, const series *all, size_t count, size_t iterations) {
    const bench_link pair = bench_link_make(BENCH_TO_AND_FRO, bench_contiguous(0), NULL);
    size_t done = 0;
    double spent = 0;
    for (size_t batch = 1; done < iterations && spent < MOST_SECONDS;) {
        double longest = 0;
        for (size_t i = 0; i < count; i++)
            longest = fmax(longest, run_batch(point, &pair, &all[i], done, batch));
        done += batch;
        spent += longest;
        const double fitting = fmax(1, BATCH_SECONDS * (double)batch / fmax(longest, 1e-9));
        batch = (size_t)fmin(fitting, (double)(iterations - done));
    }
    for (size_t i = 0; i < count; i++) {
        bench_greatest(all[i].seconds, done);
        bench_sort(all[i].seconds, done);
    }
    return done;
}

/* The sample at or below that place, as in the MadMPI benchmark. */
static double percentile(const double *sorted, size_t count, size_t percent) {
    return sorted[percent * (count - 1) / 100];
}

static bench_summary summarise(const bench_point *point, const double *sorted, size_t count) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += sorted[i];
    return (bench_summary){.length = point->length,
                           .bytes = point->bytes,
                           .parameter = point->parameter,
                           .least = sorted[0],
                           .median = percentile(sorted, count, 50),
                           .q1 = percentile(sorted, count, 25),
                           .q3 = percentile(sorted, count, 75),
                           .d1 = percentile(sorted, count, 10),
                           .d9 = percentile(sorted, count, 90),
                           .mean = total / (double)count,
                           .greatest = sorted[count - 1],
                           .overlap = NAN};
}

/* As it is timed: it overshoots by a few readings of the clock, which count beside a short message. */
static double computation_seconds(size_t microseconds) {
    double overshoots[15];
    for (size_t i = 0; i < MSV_LENGTH(overshoots); i++) {
        const double start = msv_time();
        bench_load_run(&(bench_load){.microseconds = 1});
        overshoots[i] = msv_time() - start - 1e-6;
    }
    return 1e-6 * (double)microseconds + bench_median(overshoots, MSV_LENGTH(overshoots));
}

/* 0 where communication and computation overlap fully, and 1 where they run one after the other. */
static double overlap(double both, double communication, double computation) {
    return (both - fmax(communication, computation)) / fmin(communication, computation);
}

void bench_point_sample(bench_point *point, size_t iterations, const bench_via *vias, size_t count,
                        bench_summary *summaries) {
    const bool overlaps = point->sweep->timing == BENCH_OVERLAP && point->parameter > 0;
    const bool less_barrier = point->sweep->timing == BENCH_LESS_BARRIER;
    iterations = msv_min_size(iterations, msv_max_size(MOST_BYTES / msv_max_size(point->length, 1), 2));
    /* The references alternate with the rest, since the machine's latency drifts. */
    const size_t total = overlaps || less_barrier ? 2 * count : count;
    series *all = bench_alloc(total * sizeof *all);
    for (size_t i = 0; i < total; i++)
        all[i] =
            (series){vias[i < count ? i : i - count], i >= count, bench_alloc(iterations * sizeof(double))};
    const size_t samples = run_series(point, all, total, iterations);
    point->load.microseconds = (double)point->parameter;
    for (size_t i = 0; i < count; i++) {
        double *seconds = all[i].seconds;
        for (size_t j = 0; j < samples && less_barrier; j++)
            seconds[j] = fmax(0, seconds[j] - all[count + i].seconds[0]);
        summaries[i] = summarise(point, seconds, samples);
        if (overlaps)
            summaries[i].overlap =
                overlap(summaries[i].median, percentile(all[count + i].seconds, samples, 50),
                        computation_seconds(point->parameter));
    }
}

int bench_point_verify(const bench_point *point, bench_via via) {
    const bench_race *race = &point->race;
    int rank = -1;
    (void)bench_race_verify(&(bench_race){race->state, bench_loop_via(race, via), .reset = race->reset,
                                          .check = race->check, .checks = race->checks},
                            &rank);
    return rank;
}

bool bench_point_shape(bench_point *point, size_t block, bench_shape *shape) {
    /* Each array has its packed copy. */
    if ((block ? 6 : 2) * point->length > bench_job.memory)
        return false;
    *shape = block ? bench_strided(point->length / block, block, 2 * block) : bench_contiguous(point->length);
    point->bytes = shape->bytes;
    return true;
}
