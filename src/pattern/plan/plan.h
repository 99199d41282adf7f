/* What the constructors of plans need: ghosts, halos, tiles and redistribution. */
#ifndef MSV_PATTERN_PLAN_PLAN_H
#define MSV_PATTERN_PLAN_PLAN_H

#include "pattern/plan/frame.h"

#include <missive/plan.h>
#include <missive/vector.h>

/* The entries of a plan under construction, with a reference to each layout. */
typedef msv_vec(msv_plan_entry) msv_entry_list;

/* One of the arrays of a plan that moves several kinds at once. */
typedef struct msv_plan_field {
    size_t end; /* of its entries, which follow those of the field before */
    msv_type type;
    const msv_frame *frame;
} msv_plan_field;

typedef struct msv_plan_spec {
    /* The plan retains the layouts. None reaches below its array, and no two `recv` layouts share a byte. */
    const msv_plan_entry *entries;
    size_t count;
    msv_type type; /* of the arrays' elements */
    /* The minimum size of the arrays on each side, where that is more than the layouts reach. */
    size_t extent[MSV_SIDES];
    /* Both or neither. If given, the arrays are tiles or whole arrays, and must have exactly these shapes. */
    const msv_frame *frames[MSV_SIDES];
    /* In place of `type` and `frames`. With more than one, each run takes an array for each, in this order.
     */
    const msv_plan_field *fields;
    size_t field_count;
    bool picks_members; /* of structs, so an array of structs is no mistake */
    bool apart;         /* the two sides cannot be one array */
    bool disjoint;      /* no two `send` layouts share a byte, so a backward copy needs no staging */
    bool reduces;       /* makes room for a reduction now, and not in the first one */
    bool agreed; /* the sizes follow from what the call's fingerprint covers, so the ends are not compared */
    /* If given, the plan serves rows of any size, and its `recv` side follows its `send` side in one array.
     * The entries are in order of peer, and these are the indices of their layouts, one after the other. */
    const size_t *rows[MSV_SIDES];
} msv_plan_spec;

/* NULL if the entry moves nothing on that side. */
const msv_layout *msv_entry_layout(const msv_plan_entry *entry, int side);

/* A collective step, to be made even after an error of the call's, when it ignores `spec` (`agreed` aside,
 * which is the same on all ranks). Returns NULL on all ranks, or on none. */
msv_plan *msv_plan_make(msv_call *call, const msv_plan_spec *spec);

/* Adds a one-sided entry, and takes over the layout. NULL stands for a failed allocation, whose error it
 * raises. */
void msv_entry_add(msv_call *call, msv_entry_list *list, msv_side side, int peer, const msv_layout *layout);
/* msv_plan_make for such entries, which it frees. Both ends must follow from what the ranks have agreed on.
 */
msv_plan *msv_plan_of_entries(msv_call *call, msv_entry_list *list, msv_plan_spec spec);

/* Reuses an `agreed` plan that this rank has cached. Other ranks may call msv_plan_make for the same step.
 * The plan may have served another communicator. */
msv_plan *msv_plan_renew(msv_call *call, msv_plan *plan);

/* A whole run, as a step of a larger call. `op` is 0 for a copy, and `options` may be NULL. */
msv_status msv_plan_step(msv_call *call, msv_plan *plan, msv_buffer array, msv_op op,
                         const msv_plan_options *options);

/* Frees a plan that is not running. NULL is legal. */
void msv_plan_release(msv_plan *plan);

#endif
