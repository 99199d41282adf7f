/* Times Missive and its rivals in alternating batches. */
#ifndef BENCH_COMPARE_RACE_H
#define BENCH_COMPARE_RACE_H

#include "compare/compare.h"

typedef struct bench_outcome {
    char rival[48]; /* the fastest, or "" */
    double rival_seconds, missive_seconds;
    double ratio; /* the median over the batches of the rival's time over Missive's */
} bench_outcome;

/* `effort` scales the time spent; 0 runs a single round of each side. Collective. */
bench_outcome bench_race_time(const bench_race *race, double effort);
/* Gives the name of a side that left wrong data, and a rank where it did; or NULL. Collective. */
const char *bench_race_verify(const bench_race *race, int *rank);

#endif
