/* Times Missive and its rivals in alternating batches. */
#ifndef BENCH_COMPARE_RACE_H
#define BENCH_COMPARE_RACE_H

#include "compare/compare.h"

typedef struct bench_outcome {
    char rival[48]; /* the fastest, or "" */
    double rival_seconds, missive_seconds;
    double ratio; /* the median over the batches of the rival's time over Missive's */
    double kept;  /* with --drop-in: the time of Missive's own calls over the drop-in's, or 0 */
} bench_outcome;

/* Times the race and verifies it; the result is that of bench_race_verify(). `effort` scales the time spent,
 * and 0 runs a single round of each side. Collective. */
const char *bench_race_run(const bench_race *race, double effort, bench_outcome *outcome, int *rank);
/* Gives the name of a side that left wrong data, and a rank where it did; or NULL. Collective. */
const char *bench_race_verify(const bench_race *race, int *rank);

#endif
