/* A line on the terminal that says what is being measured. It never reaches a file or a pipe. */
#ifndef BENCH_HARNESS_PROGRESS_H
#define BENCH_HARNESS_PROGRESS_H

#include "base/compiler.h"

void bench_progress(const char *format, ...) MSV_PRINTF(1, 2);
/* Call this before printing anything else. */
void bench_progress_clear(void);

#endif
