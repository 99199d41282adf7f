/* compare --sleepers: two ranks race in a job of many, to show on two cores what a large node costs. */
#ifndef BENCH_COMPARE_SLEEPERS_H
#define BENCH_COMPARE_SLEEPERS_H

#include <stdbool.h>

/* All ranks talk to each other once. Then the job counts as ranks 0 and 1, each on a processor of its own,
 * and this gives true on those. Collective, like the next. */
bool bench_sleepers_begin(void);
/* The others sleep here until those two come. */
void bench_sleepers_end(void);

#endif
