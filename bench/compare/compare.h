/* What a group of `missive-bench compare` needs. A group is one file in bench/groups:
 *
 *     static void by_missive(void *state, size_t rounds) {
 *         while (rounds--)
 *             msv_barrier(bench_job.world);
 *     }
 *     #if MSV_HAVE_MPI
 *     static void by_mpi(void *state, size_t rounds) { ... }
 *     #endif
 *     static void run(void) {
 *         if (bench_row(0, 0, "barrier"))
 *             bench_measure(&(bench_race){.missive = by_missive, BENCH_RIVALS({"MPI_Barrier", by_mpi})});
 *     }
 *     BENCH_GROUP(barriers) = {{.name = "barriers", .description = "...", .order = 90}, run};
 *
 * Every rank runs the group, on any number of ranks, and makes the same calls to this header. */
#ifndef BENCH_COMPARE_COMPARE_H
#define BENCH_COMPARE_COMPARE_H

#include "harness/job.h"
#include "harness/payload.h"
#include "harness/registry.h"

typedef struct bench_group {
    bench_entry entry;
    void (*run)(void);
} bench_group;

#define BENCH_GROUP(object) BENCH_LISTED(BENCH_GROUPS, bench_group, object)

#define BENCH_KIB ((size_t)1 << 10)
#define BENCH_MIB ((size_t)1 << 20)

/* Does the work `rounds` times, so that the harness puts nothing inside the loop. Each round calls
 * bench_produce() on what it sends and bench_consume() on what it receives. */
typedef void bench_loop(void *state, size_t rounds);

typedef struct bench_side {
    const char *name;
    bench_loop *loop;
} bench_side;

enum { BENCH_MOST_RIVALS = 4 };

typedef struct bench_race {
    void *state;
    bench_loop *missive;
    bench_side rivals[BENCH_MOST_RIVALS]; /* the fastest counts; one whose loop is NULL is left out */
    /* After the timing, each side in turn is verified: reset, one round, check. */
    void (*reset)(void *state); /* fills the sources and spoils the destinations */
    bool (*check)(void *state); /* whether this rank now holds the right data */
    int checks;                 /* how often, where rounds differ as by their root; 0 is once */
    int legs;                   /* what a round's time is divided by, as 2 in a ping-pong; 0 is 1 */
    size_t cycle; /* a batch is a multiple of so many rounds, so that all sides meet the same roots */
} bench_race;

/* In a bench_race's initialiser, last. Without MPI it stands for nothing. */
#define BENCH_RIVALS(...) BENCH_IF_MPI(.rivals = {__VA_ARGS__})

/* Opens the next row, and frees what bench_alloc() gave the one before. Gives false if the row is to be
 * skipped. `bytes` is the payload that the table shows, and `memory` is roughly what a rank will allocate.
 * The name has no comma, and leaves the payload's size to its own column. */
bool bench_row(size_t bytes, size_t memory, const char *format, ...) MSV_PRINTF(3, 4);
/* Times the open row, verifies it and prints it. */
void bench_measure(const bench_race *race);
/* Prints the open row with times that the group took itself. `rival` may be NULL. */
void bench_enter(const char *rival, double rival_seconds, double missive_seconds);

#endif
