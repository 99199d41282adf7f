#include "work/load.h"

#include <math.h>

enum { TRIALS = 50, TRIAL_STEPS = 50000 };

/* Each step needs the one before, and the memory is this rank's own. */
static __attribute__((noinline)) void compute(size_t steps) {
    static volatile double kept = 1;
    double value = kept;
    while (steps--)
        value = 0.75 * value + 0.5;
    kept = value;
}

bench_load bench_real_load(double microseconds) {
    double rate = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const double start = msv_time();
        compute(TRIAL_STEPS);
        rate = fmax(rate, 1e-6 * TRIAL_STEPS / (msv_time() - start));
    }
    bench_greatest(&rate, 1);
    return (bench_load){microseconds, rate};
}

void bench_load_run(const bench_load *load) {
    if (load->steps_per_microsecond > 0)
        compute((size_t)(load->microseconds * load->steps_per_microsecond));
    else if (load->microseconds > 0)
        for (const double end = msv_time() + 1e-6 * load->microseconds; msv_time() < end;)
            continue;
}

typedef struct wrapping {
    void (*prelude)(const void *context, size_t rounds);
    const void *context;
    bench_race inner;
} wrapping;

BENCH_LOOP(by_missive, const wrapping *w, w->prelude(w->context, rounds); w->inner.missive(w->inner.state, 1))
BENCH_LOOP(by_rival, const wrapping *w, w->prelude(w->context, rounds);
           w->inner.rivals[0].loop(w->inner.state, 1))

static void reset(void *state) {
    const wrapping *w = state;
    w->inner.reset(w->inner.state);
}

static bool check(void *state) {
    const wrapping *w = state;
    return w->inner.check(w->inner.state);
}

static void release(void *state) {
    const wrapping *w = state;
    w->inner.release(w->inner.state);
}

bench_race bench_race_after(void (*prelude)(const void *context, size_t rounds), const void *context,
                            bench_race inner) {
    wrapping *w = bench_alloc(sizeof *w);
    *w = (wrapping){prelude, context, inner};
    return (bench_race){.state = w,
                        .missive = by_missive,
                        .rivals = {{inner.rivals[0].name, inner.rivals[0].loop ? by_rival : NULL}},
                        .reset = reset,
                        .check = check,
                        .release = release,
                        .checks = inner.checks,
                        .legs = inner.legs,
                        .cycle = inner.cycle};
}
