/* The correctly rounded sum, against the plain sum that it replaces. */
#include "compare/compare.h"

#include <math.h>

typedef struct terms {
    double *values;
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

#if MSV_HAVE_MPI
static void by_plain_loop(void *state, size_t rounds) {
    terms *t = state;
    while (rounds--) {
        bench_produce(t->values, t->count * sizeof(double));
        double part = 0;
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
    }
}

static void reset(void *state) {
    ((terms *)state)->sum = -1;
}

static bool check(void *state) {
    const terms *t = state;
    return fabs(t->sum - 2 * largest * bench_job.size) <= t->tolerance;
}

static void run(void) {
    for (size_t count = 1000; count <= 10000000; count *= 100) {
        if (!bench_row(count * sizeof(double), count * (sizeof(double) + sizeof(int)), "sum of doubles"))
            continue;
        terms t = {.values = bench_alloc(count * sizeof(double)), .count = count};
        fill(&t);
        bench_measure(&(bench_race){&t, by_missive, .reset = reset, .check = check,
                                    BENCH_RIVALS({"loop and MPI_Allreduce", by_plain_loop})});
    }
}

BENCH_GROUP(exact) = {{"exact", "exact sums of doubles that span 10 decades", .order = 34}, run};
