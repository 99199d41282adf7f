/* Short programs on the patterns, each of which makes what it needs, checks its answer and frees all. They
 * expect errors to be returned, and stop on all ranks at the first. */
#ifndef MODEL_SCENARIO_H
#define MODEL_SCENARIO_H

#include "dice.h"

#include <missive.h>

typedef struct stage {
    msv_comm *comm;
    /* Of the same ranks, to tell each other of an error. If NULL, nobody is told and the caller must end the
     * job; `on_error` is for that. */
    msv_comm *control;
    void (*on_error)(const struct stage *self);
    /* If given, it runs before and after each wait for something that all ranks have begun. */
    void (*around_wait)(const struct stage *self, bool is_before);
    const void *caller;
    uint64_t seed;
    size_t count; /* about how many elements go to a partner */

    int rank, ranks;
    msv_code error;    /* this rank's first */
    const char *wrong; /* the first result that was */
    void *blocks;      /* from stage_take() */
} stage;

typedef struct scenario {
    const char *name;
    void (*play)(stage *self);
} scenario;

extern const scenario scenarios[];
extern const size_t scenario_count;

void scenario_play(const scenario *which, stage *self);

/* ---- For the scenarios ---- */

/* Whether the call went well on all ranks. */
bool stage_passed(stage *self, msv_code error);
/* The same, for a constructor whose errors go to `comm`, which may be NULL. */
bool stage_made(stage *self, const void *object, const msv_comm *comm);
/* The same, for a request, which it waits for. */
bool stage_waited(stage *self, msv_request *request);
/* The same, for a plan that it begins and then ends. */
bool stage_ran(stage *self, msv_plan *plan, msv_buffer array, msv_buffer to);
void stage_expect(stage *self, bool holds, const char *what);
/* Zeroed memory from the C library, which lasts until the scenario ends. */
void *stage_take(stage *self, size_t count, size_t size);

/* Values of 32 bits, so that their sums fit. */
static inline int64_t stage_value(const stage *self, uint64_t a, uint64_t b) {
    return (int64_t)(dice_mix(self->seed + (a << 32), b) >> 32);
}

void play_communicators(stage *self);
void play_batch(stage *self);
void play_exact_sums(stage *self);
void play_exchange(stage *self);
void play_neighbours(stage *self);
void play_sparse(stage *self);
void play_route(stage *self);
void play_ghosts(stage *self);
void play_own_plan(stage *self);
void play_halo(stage *self);
void play_transpose(stage *self);
void play_blocks(stage *self);
/* It leaves scenario.npy and scenario.npz in the current folder, and so is not among `scenarios`. */
void play_file(stage *self);

#endif
