/* Computation between and during messages. It calls neither MPI nor Missive's progress. */
#ifndef BENCH_WORK_LOAD_H
#define BENCH_WORK_LOAD_H

#include "work/via.h"

typedef struct bench_load {
    double microseconds;
    /* Arithmetic is then counted out at this rate, so that whatever else takes the core delays it. At 0 the
     * rank spins until the clock has moved on, which is more exact. */
    double steps_per_microsecond;
} bench_load;

/* Arithmetic that takes so long on the fastest idle core of the job. Collective. */
bench_load bench_real_load(double microseconds);
void bench_load_run(const bench_load *load);

/* When a rank computes. */
typedef enum bench_manner {
    BENCH_NO_LOAD,     /* never; its call blocks */
    BENCH_LOAD_DURING, /* between the start and the wait */
    BENCH_LOAD_AFTER   /* after a call that blocks */
} bench_manner;

/* `inner` and its first rival, with `prelude` before each round. That is told how many more are to come. */
bench_race bench_race_after(void (*prelude)(const void *context, size_t rounds), const void *context,
                            bench_race inner);

#endif
