/* What a group of `missive-bench compare` needs. A group is one file in bench/groups:
 *
 *     BENCH_LOOP(by_missive, void *state, msv_barrier(bench_job.world))
 *     #if MSV_HAVE_MPI
 *     BENCH_LOOP(by_mpi, void *state, MPI_Barrier(MPI_COMM_WORLD))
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

#include "compare/mpi_calls.h"
#include "harness/payload.h"
#include "harness/registry.h"

typedef struct bench_group {
    bench_entry entry;
    void (*run)(void);
} bench_group;

#define BENCH_GROUP(object) BENCH_LISTED(BENCH_GROUPS, bench_group, object)

#define BENCH_KIB ((size_t)1 << 10)
#define BENCH_MIB ((size_t)1 << 20)

/* Does the work `rounds` times, so that the harness puts nothing inside the loop. */
typedef void bench_loop(void *state, size_t rounds);

/* Defines a bench_loop from the statements of a round. `declaration` names the state for them. */
#define BENCH_LOOP(function, declaration, ...)          \
    static void function(void *opaque, size_t rounds) { \
        __attribute__((unused)) declaration = opaque;   \
        while (rounds--) {                              \
            __VA_ARGS__;                                \
        }                                               \
    }

typedef struct bench_side {
    const char *name;
    bench_loop *loop;
} bench_side;

enum { BENCH_MOST_RIVALS = 12 };

typedef struct bench_race {
    void *state;
    bench_loop *missive;
    bench_side rivals[BENCH_MOST_RIVALS]; /* the fastest counts; one whose loop is NULL is left out */
    /* After the timing, each side in turn is verified: reset, one round, check, and that several times
     * with no barrier between. */
    void (*reset)(void *state); /* spoils the destinations; fills the sources with new values (bench_epoch) */
    bool (*check)(void *state); /* whether this rank now holds the right data */
    int checks;                 /* their number is a multiple of this, where rounds differ as by their root */
    int legs;                   /* what a round's time is divided by, as 2 in a ping-pong; 0 is 1 */
    size_t cycle; /* a batch is a multiple of so many rounds, so that all sides meet the same roots */
    bool slow;    /* a round may take a second, so only a few are run, and each is both timed and verified */
    /* Under --touch, these run before and after each round of every side. Without them, the loops call
     * bench_produce() and bench_consume() themselves. */
    void (*produce)(void *state); /* rewrites what is to be sent */
    void (*consume)(void *state); /* reads what has arrived */
    void (*release)(
        void *state); /* if the state holds more than memory of bench_alloc(); it is called last */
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
