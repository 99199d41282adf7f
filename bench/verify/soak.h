/* The parts of `missive-bench verify`. */
#ifndef BENCH_VERIFY_SOAK_H
#define BENCH_VERIFY_SOAK_H

#include <missive.h>

typedef struct soak_settings {
    size_t seed;
    double seconds;    /* 0 is no limit */
    size_t operations; /* 0 is no limit */
    size_t most_bytes; /* of a block */
    size_t burst;      /* the longest run of tiny calls */
} soak_settings;

/* Runs the random program on all ranks and prints what it did. A fault ends the job. */
void soak_run(const soak_settings *settings);

/* `calls` tiny calls back to back, whose answers take no time to work out. Gives NULL, or what went wrong. */
const char *soak_burst(msv_comm *comm, uint64_t seed, size_t calls);

/* The same with calls in which rank `early` needs nothing from another. Those that collect do so at `late`.
 */
const char *soak_burst_ahead(msv_comm *comm, uint64_t seed, size_t calls, int early, int late);

/* Transfers of about `edge` bytes and twice that, on the first three ranks. Gives whether all data arrived.
 */
bool soak_huge_transfers(size_t edge);

#endif
