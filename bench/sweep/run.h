/* missive-bench NAME: runs a benchmark over a range of lengths and of its parameter. */
#ifndef BENCH_SWEEP_RUN_H
#define BENCH_SWEEP_RUN_H

#include "sweep/sweep.h"

/* Gives the exit status. */
int bench_sweep_run(const bench_sweep *sweep, int argc, char **argv);

#endif
