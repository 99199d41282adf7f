/* Memory for a measurement, and what is written into it. */
#ifndef BENCH_HARNESS_PAYLOAD_H
#define BENCH_HARNESS_PAYLOAD_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

/* Zeroed memory at the start of a page. It lasts until bench_release(), which the harness calls between
 * rows. The job ends if there is none. */
void *bench_alloc(size_t bytes) __attribute__((returns_nonnull));
void bench_release(void);

/* What a destination holds before the data arrives. */
enum { BENCH_POISON = 0xA5 };

/* Goes up, on all ranks alike, before each round that `compare` verifies. Values that depend on it differ
 * from those of every earlier round, so stale data cannot pass. */
extern uint64_t bench_epoch;

/* A seed for what `sender` sends in this epoch. `part` tells its pieces apart, and is below 2^40. */
static inline uint64_t bench_seed(int sender, size_t part) {
    return (bench_epoch * 0x9E3779B97F4A7C15U) ^ (uint64_t)sender << 40 ^ part;
}

/* Writes bytes that depend on their position and on the seed. */
void bench_fill(void *data, size_t bytes, uint64_t seed);
/* Whether they are those that bench_fill() writes. */
bool bench_filled(const void *data, size_t bytes, uint64_t seed);
/* The next of a sequence of random numbers, which is the same on every machine. */
uint64_t bench_random(uint64_t *state);
/* The numbers below `count`, shuffled, in memory of bench_alloc(). */
int *bench_shuffled(size_t count, uint64_t seed);

/* Whether --touch was given. */
extern bool bench_touching;
void bench_rewrite(void *data, size_t bytes);
void bench_read(const void *data, size_t bytes);
/* Either of those, for rows of `length` doubles. A call for each would take longer than sending short ones.
 */
void bench_touch_rows(double *first, size_t rows, size_t length, size_t stride, bool writes);

/* Under --touch, writes what is about to be sent, without changing it. */
static inline void bench_produce(void *data, size_t bytes) {
    if (MSV_UNLIKELY(bench_touching))
        bench_rewrite(data, bytes);
}

/* Under --touch, reads what has arrived. */
static inline void bench_consume(const void *data, size_t bytes) {
    if (MSV_UNLIKELY(bench_touching))
        bench_read(data, bytes);
}

#endif
