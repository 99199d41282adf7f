#include "sweep/sample.h"

#include "harness/statistics.h"

#include <math.h>

/* The iterations of a point stop at whichever comes first. */
#define MOST_BYTES ((size_t)512 << 20)
#define MOST_SECONDS 3.0
#define BATCH_SECONDS 1e-3

typedef struct series {
    bench_via via;
    size_t parameter;
    double *seconds;
} series;

static bool is_client(const bench_point *point) {
    return point->sweep->timing == BENCH_SLOWEST_RANK || point->link.client;
}

/* Gives 0 on a server. */
static double iterate(bench_point *point) {
    const bench_sweep *sweep = point->sweep;
    /* Each library's own barrier, so that neither starts with the other's skew. */
    if (sweep->timing == BENCH_ONE_WAY || sweep->timing == BENCH_SLOWEST_RANK) {
        if (point->via == BENCH_VIA_MISSIVE)
            msv_barrier(bench_job.world);
        else
            bench_sync();
    }
    if (!is_client(point)) {
        sweep->server(point);
        return 0;
    }
    const double start = msv_time();
    sweep->client(point);
    return (msv_time() - start) / (sweep->timing == BENCH_HALF_ROUND_TRIP ? 2 : 1);
}

/* Gives the time that the batch took, alike on all ranks. */
static double run_batch(bench_point *point, const series *run, size_t first, size_t count) {
    point->via = run->via;
    point->parameter = run->parameter;
    bench_sync();
    if (first == 0 || count > 2)
        (void)iterate(point);
    const double start = msv_time();
    for (size_t i = first; i < first + count; i++)
        run->seconds[i] = iterate(point);
    double elapsed = msv_time() - start;
    bench_greatest(&elapsed, 1);
    return elapsed;
}

/* Gives the number of samples in each series. */
static size_t run_series(bench_point *point, const series *all, size_t count, size_t iterations) {
    size_t done = 0;
    double spent = 0;
    for (size_t batch = 1; done < iterations && spent < MOST_SECONDS;) {
        double longest = 0;
        for (size_t i = 0; i < count; i++)
            longest = fmax(longest, run_batch(point, &all[i], done, batch));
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

static bench_summary summarise(const bench_point *point, const double *sorted, size_t count) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += sorted[i];
    return (bench_summary){.length = point->length,
                           .bytes = point->bytes,
                           .parameter = point->parameter,
                           .least = sorted[0],
                           .median = bench_quantile(sorted, count, 0.5),
                           .q1 = bench_quantile(sorted, count, 0.25),
                           .q3 = bench_quantile(sorted, count, 0.75),
                           .d1 = bench_quantile(sorted, count, 0.1),
                           .d9 = bench_quantile(sorted, count, 0.9),
                           .mean = total / (double)count,
                           .greatest = sorted[count - 1],
                           .overlap = NAN};
}

/* As it is timed: it overshoots by a few readings of the clock, which count beside a short message. */
static double computation_seconds(size_t microseconds) {
    double overshoots[15];
    for (size_t i = 0; i < MSV_LENGTH(overshoots); i++) {
        const double start = msv_time();
        bench_compute(1);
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
    const size_t parameter = point->parameter;
    const bool overlaps = point->sweep->timing == BENCH_OVERLAP;
    iterations = msv_least(iterations, msv_greatest(MOST_BYTES / msv_greatest(point->length, 1), 1));
    /* For overlap, a second series of each runs without the computation. */
    const size_t total = overlaps ? 2 * count : count;
    series *all = bench_alloc(total * sizeof *all);
    for (size_t i = 0; i < total; i++)
        all[i] = (series){vias[i < count ? i : i - count], i < count ? parameter : 0,
                          bench_alloc(iterations * sizeof(double))};
    const size_t samples = run_series(point, all, total, iterations);
    point->parameter = parameter;
    for (size_t i = 0; i < count; i++) {
        summaries[i] = summarise(point, all[i].seconds, samples);
        if (overlaps)
            summaries[i].overlap =
                overlap(summaries[i].median, bench_quantile(all[count + i].seconds, samples, 0.5),
                        computation_seconds(parameter));
    }
}

int bench_point_verify(bench_point *point, bench_via via) {
    bool right = true;
    point->via = via;
    /* Twice, for both directions of a ping-pong and for two roots. */
    for (int round = 0; round < 2; round++) {
        point->reset(point->state);
        (void)iterate(point);
        right = (!point->check || point->check(point->state)) && right;
    }
    return bench_rank_where(!right);
}
