/* The state of a plan. */
#ifndef MSV_PATTERN_PLAN_STATE_H
#define MSV_PATTERN_PLAN_STATE_H

#include "data/reduce/reduce.h"
#include "pattern/exchange/peers.h"
#include "pattern/plan/frame.h"

#include <missive/plan.h>

/* All that one side exchanges with one rank, which is one message. */
typedef struct msv_plan_channel {
    int peer;
    size_t index;        /* among the side's channels */
    size_t count;        /* of its layouts, in all fields */
    msv_layout *group;   /* joins them, for all arrays of a run */
    msv_region message;  /* of the latest run */
    msv_scratch staging; /* of the transfer */
    msv_transfer transfer;
} msv_plan_channel;

typedef struct msv_plan_side {
    msv_plan_channel *channels; /* in rising order of peer */
    size_t channel_count;
    size_t channels_below; /* with a lower rank than this one */
    msv_plan_channel *own; /* the channel to this rank, or NULL */
    size_t *rows; /* of a plan that serves any type: the indices of all layouts, one after the other */
} msv_plan_side;

/* The layouts for one kind of array: a field, or a size of row in a plan that serves any type. */
typedef struct msv_plan_form {
    struct msv_plan_form *next;
    size_t row_bytes;
    size_t extent[MSV_SIDES]; /* the minimum size of an array, in bytes */
    size_t bytes[MSV_SIDES];  /* in all layouts */
    const msv_layout **layouts[MSV_SIDES];
    size_t *firsts[MSV_SIDES]; /* where each channel's layouts start, and where the last one's end */
    msv_type type;
    size_t layout_count[MSV_SIDES];
    msv_frame frames[MSV_SIDES];
    char name[48]; /* of a field, in errors */
    const msv_layout *storage[];
} msv_plan_form;

/* An array of a run, with its destination. */
typedef struct msv_plan_array {
    const msv_plan_form *form;
    char *base[MSV_SIDES];
    msv_buffer given;
    msv_reducer reducer; /* without a function, arriving values replace the old ones */
} msv_plan_array;

typedef enum msv_plan_stage { MSV_PLAN_IDLE, MSV_PLAN_RUNNING, MSV_PLAN_DRAINING } msv_plan_stage;

typedef enum msv_plan_caller { MSV_PLAN_STEP, MSV_PLAN_RUN, MSV_PLAN_BEGUN } msv_plan_caller;

struct msv_plan {
    msv_request request;
    msv_call call; /* that began the run */
    msv_active_op active;
    bool is_active;
    msv_orphan orphan; /* listed after a begin that failed */
    msv_plan_stage stage;
    msv_plan_caller caller;
    int from;      /* the side that the run sends */
    bool folds;    /* the run receives into `staging` */
    bool is_plain; /* it copies forward and in place, so the next may repeat it */
    bool repeats;  /* it is the same as the one before, and its arrays and messages are those */
    msv_type message_type;
    msv_plan_array *arrays;
    size_t array_count, array_capacity;
    size_t width;
    size_t bytes_due;

    msv_comm *comm;
    int tags[MSV_SIDES];
    size_t field_count; /* they are the first forms; with just one, a run takes any number of arrays */
    bool any_type, picks_members, has_frames, apart, disjoint;
    msv_plan_side sides[MSV_SIDES];
    msv_plan_form *forms;
    char *staging; /* two chunks for a fold, then the messages */
    size_t staging_bytes, chunk_bytes;
};

/* Zeroed memory; raises the error if there is none. */
void *msv_plan_allocate(msv_call *call, size_t count, size_t size);
/* A form with room for so many layouts, which the caller fills in and links to the plan. */
msv_plan_form *msv_plan_form_new(msv_call *call, const msv_plan *plan, const size_t layout_count[MSV_SIDES],
                                 size_t row_bytes);
void msv_plan_form_free(msv_plan_form *form);

/* Each allocates what the plan does not yet have, or raises the error and leaves the plan as it was. */
const msv_plan_form *msv_plan_form_for(msv_call *call, msv_plan *plan, size_t row_bytes);
bool msv_plan_reserve_arrays(msv_call *call, msv_plan *plan, size_t count);
bool msv_plan_reserve_staging(msv_call *call, msv_plan *plan, size_t bytes, size_t element_size);

/* Checks that each rank sends what its peer expects. A collective step; `plan` is NULL if the call has
 * failed. */
void msv_plan_compare_ends(msv_workspace *work, const msv_plan *plan);

/* Checks the arguments of a run, and sets the plan's fields from `from` to `bytes_due`. */
bool msv_plan_bind(msv_call *call, msv_plan *plan, const msv_buffer *array, const msv_op *op,
                   const msv_plan_options *options);

/* Combines what a run has staged into the owners, in order of rank. */
void msv_plan_fold(const msv_plan *plan);

/* A channel's layouts in one form: from `first` up to, but without, `end`. */
typedef struct msv_plan_range {
    size_t first, end;
} msv_plan_range;

MSV_INLINE msv_plan_range msv_plan_range_of(const msv_plan_form *form, int side,
                                            const msv_plan_channel *channel) {
    const size_t *first = &form->firsts[side][channel->index];
    return (msv_plan_range){first[0], first[1]};
}

/* What one of a side's layouts names in an array. */
MSV_INLINE msv_region msv_plan_view(const msv_plan_array *array, int side, size_t index, msv_type type) {
    const msv_layout *layout = array->form->layouts[side][index];
    const msv_buffer buffer = msv_layout_buffer(layout, array->base[side]);
    return (msv_region){buffer.data, buffer.layout, msv_facts(layout)->bytes, type};
}

#endif
