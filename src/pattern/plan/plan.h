/* What the constructors of plans need: ghosts, halos, tiles and redistribution. */
#ifndef MSV_PATTERN_PLAN_PLAN_H
#define MSV_PATTERN_PLAN_PLAN_H

#include "pattern/plan/frame.h"

#include <missive/plan.h>

typedef struct msv_plan_spec {
    /* The plan retains the layouts. None reaches below its array, and no two `recv` layouts share a byte. */
    const msv_plan_entry *entries;
    size_t count;
    msv_type type; /* of the arrays' elements */
    /* The least size of the arrays on each side, where that is more than the layouts reach. */
    size_t send_extent, recv_extent;
    /* Both or neither. If given, the arrays stand for tiles or wholes, and must be exactly these. */
    const msv_frame *send_frame, *recv_frame;
    bool picks_members; /* of structs, so an array of structs is no mistake */
    bool apart;         /* the two sides cannot be one array */
    bool disjoint;      /* no two `send` layouts share a byte, so a backward copy needs no staging */
    bool reduces;       /* makes room for a reduction now, and not in the first one */
    bool agreed; /* the sizes follow from what the call's fingerprint covers, so the ends are not compared */
    /* If given, the plan serves rows of any size, and its `recv` side follows its `send` side in one array.
     * The entries are in order of peer, and these are the indices of their layouts, one after the other. */
    const size_t *send_rows, *recv_rows;
} msv_plan_spec;

/* A collective step, to be made even after an error of the call's, when it ignores `spec` (`agreed` aside,
 * which is the same on all ranks). Gives NULL on all ranks, or on none. */
msv_plan *msv_plan_make(msv_call *call, const msv_plan_spec *spec);

/* Takes the place of msv_plan_make for an `agreed` plan that this rank still has, and matches it on other
 * ranks. The plan may have served another communicator. */
msv_plan *msv_plan_renew(msv_call *call, msv_plan *plan);

/* A whole run, as a step of a larger call. `op` is 0 for a copy, and `options` may be NULL. */
msv_status msv_plan_step(msv_call *call, msv_plan *plan, msv_buffer array, msv_op op,
                         const msv_plan_options *options);

/* Frees a plan that is not running. NULL is legal. */
void msv_plan_release(msv_plan *plan);

#endif
