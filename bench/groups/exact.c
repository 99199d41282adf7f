/* The correctly rounded sum and dot product, against the plain ones that they replace. */
#include "compare/compare.h"
#include "groups/shared.h"

#include <math.h>

typedef enum result { SUM, DOT, RESULTS } result;

typedef struct terms {
    size_t count; /* a multiple of 8 */
    bool wanted[RESULTS];
    double *values, *weights;
    const int *places;
    double results[RESULTS];
    bool rounded; /* by the side that ran last, at each addition */
    msv_batch *batch;
} terms;

#define VALUES msv_span(t->values, t->count)
#define WEIGHTS msv_span(t->weights, t->count)
BENCH_LOOP(sum_by_missive, terms *t, t->results[SUM] = msv_sum_exact(bench_job.world, VALUES))
BENCH_LOOP(dot_by_missive, terms *t, t->results[DOT] = msv_dot_exact(bench_job.world, VALUES, WEIGHTS))
BENCH_LOOP(both_by_missive, terms *t, msv_batch_run(t->batch))

#if MSV_HAVE_MPI
/* Eight accumulators, as vectors, since the compiler may not reorder a sum itself. */
typedef double pair __attribute__((vector_size(2 * sizeof(double)), may_alias));
enum { PAIRS = 4, LANES = 2 * PAIRS };

MSV_INLINE void add_plainly(terms *t, result first, result last) {
    const pair *values = (const pair *)t->values;
    const pair *weights = (const pair *)t->weights;
    pair sums[RESULTS][PAIRS] = {0};
    for (size_t i = 0; i < t->count / LANES; i++) {
        for (size_t k = 0; k < PAIRS; k++) {
            if (first == SUM)
                sums[SUM][k] += values[i * PAIRS + k];
            if (last == DOT)
                sums[DOT][k] += values[i * PAIRS + k] * weights[i * PAIRS + k];
        }
    }
    double parts[RESULTS];
    for (result r = first; r <= last; r++) {
        const pair total = (sums[r][0] + sums[r][1]) + (sums[r][2] + sums[r][3]);
        parts[r] = total[0] + total[1];
    }
    MPI_Allreduce(&parts[first], &t->results[first], (int)(last - first + 1), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
    t->rounded = true;
}

BENCH_LOOP(sum_by_mpi, terms *t, add_plainly(t, SUM, SUM))
BENCH_LOOP(dot_by_mpi, terms *t, add_plainly(t, DOT, DOT))
BENCH_LOOP(both_by_mpi, terms *t, add_plainly(t, SUM, DOT))
#endif

static const double largest = 1e10;

/* The results are known beforehand: each term has its negative somewhere in the array, except for the first
 * pair, which reset() writes. */
static void fill(terms *t) {
    uint64_t seed = (uint64_t)bench_job.rank + 1;
    const int *places = t->places = bench_shuffled(t->count, seed);
    for (size_t i = 0; i < t->count; i += 2) {
        t->values[places[i]] = pow(largest, ldexp((double)(bench_random(&seed) >> 11), -53));
        t->values[places[i + 1]] = -t->values[places[i]];
        if (t->weights)
            t->weights[places[i]] = t->weights[places[i + 1]] =
                i ? 1 - ldexp((double)(bench_random(&seed) >> 11), -53) : 1;
    }
}

/* It changes by far more than the plain sum's error. */
static double remainder_now(void) {
    return largest + 1e6 * (double)bench_epoch;
}

static void reset(void *state) {
    terms *t = state;
    t->values[t->places[0]] = t->values[t->places[1]] = remainder_now() / 2;
    t->results[SUM] = t->results[DOT] = -1;
    t->rounded = false;
}

static bool check(void *state) {
    const terms *t = state;
    const double tolerance = t->rounded ? 1e-15 * remainder_now() * (double)t->count : 0;
    bool right = true;
    for (result r = SUM; r < RESULTS; r++)
        right &= !t->wanted[r] ||
                 fabs(t->results[r] - remainder_now() * bench_job.size) <= tolerance * bench_job.size;
    return right;
}

static void produce(void *state) {
    const terms *t = state;
    bench_rewrite(t->values, t->count * sizeof(double));
}

static void race(const char *name, terms state, bench_loop *missive, bench_loop *rival) {
    terms *t = &state;
    const size_t bytes = t->count * sizeof(double);
    if (!bench_row(bytes, (1 + t->wanted[DOT]) * bytes + t->count * sizeof(int), "%s", name))
        return;
    t->values = bench_alloc(bytes);
    t->weights = t->wanted[DOT] ? bench_alloc(bytes) : NULL;
    fill(t);
    if (missive == both_by_missive) {
        t->batch = msv_batch_new(bench_job.world);
        msv_batch_sum_exact(t->batch, VALUES, msv_one(t->results[SUM]));
        msv_batch_dot_exact(t->batch, VALUES, WEIGHTS, msv_one(t->results[DOT]));
    }
    bench_measure(&(bench_race){
        t, missive, {{"loop and MPI_Allreduce", rival}}, .reset = reset, .check = check, .produce = produce});
    msv_batch_free(t->batch);
}

#define RACE(name, loop, count, ...) \
    race(name, (terms){count, .wanted = {__VA_ARGS__}}, loop##_by_missive, BENCH_MPI_OR_NULL(loop##_by_mpi))

void bench_exact_batch_row(size_t count) {
    RACE("exact sum + exact dot", both, count, [SUM] = true, [DOT] = true);
}

static void run(void) {
    for (size_t count = 1000; count <= 10000000; count *= 100)
        RACE("sum of doubles", sum, count, [SUM] = true);
}

static void run_dot(void) {
    for (size_t count = 1000; count <= 10000000; count *= 100)
        RACE("dot of doubles", dot, count, [DOT] = true);
}

BENCH_GROUP(exact_dot) = {{"exact-dot", "exact dot products of such doubles", .order = 88}, run_dot};
BENCH_GROUP(exact) = {{"exact", "exact sums of doubles that span 10 decades", .order = 34}, run};
