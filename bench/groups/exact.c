/* The correctly rounded sum, against the plain sum that it replaces. */
#include "compare/compare.h"

#include <math.h>

typedef struct terms {
    double *values;
    double *weights; /* of a dot product */
    size_t count;
    double sum;
    double tolerance; /* of the side that ran last */
} terms;

static const double largest = 1e10;

static void by_missive(void *state, size_t rounds) {
    terms *t = state;
    while (rounds--) {
        bench_produce(t->values, t->count * sizeof(double));
        t->sum = msv_sum_exact(bench_job.world, msv_span(t->values, t->count));
    }
    t->tolerance = 0;
}

static void dot_by_missive(void *state, size_t rounds) {
    terms *t = state;
    while (rounds--) {
        bench_produce(t->values, t->count * sizeof(double));
        t->sum =
            msv_dot_exact(bench_job.world, msv_span(t->values, t->count), msv_span(t->weights, t->count));
    }
    t->tolerance = 0;
}

#if MSV_HAVE_MPI
static void by_plain_loop(void *state, size_t rounds) {
    terms *t = state;
    while (rounds--) {
        bench_produce(t->values, t->count * sizeof(double));
        double part = 0;
        if (t->weights)
            for (size_t i = 0; i < t->count; i++)
                part += t->values[i] * t->weights[i];
        else
            for (size_t i = 0; i < t->count; i++)
                part += t->values[i];
        MPI_Allreduce(&part, &t->sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    t->tolerance = 1e-15 * largest * (double)t->count * bench_job.size;
}
#endif

/* The sum is known beforehand: each term has its negative somewhere in the array, except for two that are
 * `largest`, and so stand out from the plain sum's error. */
static void fill(terms *t) {
    uint64_t seed = (uint64_t)bench_job.rank + 1;
    const int *places = bench_shuffled(t->count, seed);
    for (size_t i = 0; i < t->count; i += 2) {
        const double value = pow(largest, ldexp((double)(bench_random(&seed) >> 11), -53));
        t->values[places[i]] = i ? value : largest;
        t->values[places[i + 1]] = i ? -value : largest;
        if (t->weights)
            t->weights[places[i]] = t->weights[places[i + 1]] =
                i ? 1 - ldexp((double)(bench_random(&seed) >> 11), -53) : 1;
    }
}

static void reset(void *state) {
    ((terms *)state)->sum = -1;
}

static bool check(void *state) {
    const terms *t = state;
    return fabs(t->sum - 2 * largest * bench_job.size) <= t->tolerance;
}

static void race(bool dot) {
    for (size_t count = 1000; count <= 10000000; count *= 100) {
        if (!bench_row(count * sizeof(double), count * ((dot ? 2 : 1) * sizeof(double) + sizeof(int)),
                       "%s of doubles", dot ? "dot" : "sum"))
            continue;
        terms t = {.values = bench_alloc(count * sizeof(double)), .count = count};
        t.weights = dot ? bench_alloc(count * sizeof(double)) : NULL;
        fill(&t);
        bench_measure(&(bench_race){&t, dot ? dot_by_missive : by_missive, .reset = reset, .check = check,
                                    BENCH_RIVALS({"loop and MPI_Allreduce", by_plain_loop})});
    }
}

static void run(void) {
    race(false);
}

static void run_dot(void) {
    race(true);
}

BENCH_GROUP(exact_dot) = {{"exact-dot", "exact dot products of such doubles", .order = 88}, run_dot};
BENCH_GROUP(exact) = {{"exact", "exact sums of doubles that span 10 decades", .order = 34}, run};
