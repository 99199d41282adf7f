/* One operation, run on every rank of a communicator and held against what it should do. Each rank works out
 * the whole of it from the seed, so the model itself never communicates. */
#ifndef MODEL_TRIAL_H
#define MODEL_TRIAL_H

#include "operand.h"

typedef enum operation {
    DO_BARRIER,
    DO_BCAST,
    DO_GATHER,
    DO_ALLGATHER,
    DO_SCATTER,
    DO_ALLTOALL,
    DO_GATHERV,
    DO_ALLGATHERV,
    DO_SCATTERV,
    DO_ALLTOALLV,
    DO_REDUCE,
    DO_ALLREDUCE,
    DO_SCAN,
    DO_EXSCAN,
    DO_REDUCE_SCATTER,
    DO_REDUCE_SCATTERV,
    DO_SEND, /* In this and the rest, each rank sends to the one `root` places on. */
    DO_SSEND,
    DO_PROBE,
    DO_SENDRECV,
    OPERATIONS,
    COLLECTIVES = DO_SEND
} operation;

typedef struct operation_facts {
    const char *name;
    bool from_root; /* only the root sends */
    bool to_root;   /* only the root receives */
    bool cuts;      /* the source has a block for each rank */
    bool varies;    /* blocks differ in size */
    bool reduces;
} operation_facts;

extern const operation_facts operations[OPERATIONS];

typedef enum placing {
    PLACE_ANY, /* each rank draws its own */
    PLACE_APART,
    PLACE_SAME_START,
    PLACE_OWN_BLOCK,
    PLACINGS
} placing;

/* What all ranks share. A form or a placing that has no meaning for the operation is drawn afresh. */
typedef struct trial_plan {
    operation operation;
    const element *element;
    msv_op op;
    size_t count; /* of a block; the most, where blocks vary */
    int root;
    int tag;
    bool nonblocking;
    bool no_empty_blocks;
    bool counts_given;  /* Otherwise each rank draws whether it gives those that can be worked out. */
    bool fixed_outputs; /* Counts are handed back in no vector, which would allocate. */
    form send_form, recv_form;
    placing placing;
    uint64_t seed;
} trial_plan;

typedef enum role {
    SEND,
    RECV,
    SEND_COUNTS,
    SEND_DISPLS,
    RECV_COUNTS,
    RECV_DISPLS,
    COUNTS_OUT,
    DISPLS_OUT,
    OWNERS,
    INDEX,
    ROLES
} role;

/* It must stay where it is from trial_prepare() to trial_close(). */
typedef struct trial {
    trial_plan plan;
    msv_comm *comm;
    int rank, ranks;
    dice shared, own;
    operand operands[ROLES];
    contributions values;
    bool counts_status; /* whether the status is bound to `expected` */
    msv_status expected;

    /* The arguments, which a test may spoil before the start. */
    msv_buffer buffers[ROLES];
    msv_op op;
    msv_combine *combine;
    int root, to, from, send_tag, recv_tag;

    msv_request *requests[2]; /* the second is a message's send */
    msv_status statuses[2];
} trial;

/* A size near one at which some algorithm changes, for one block or for those of all ranks together. */
size_t trial_draw_bytes(dice *source, size_t most_bytes, int ranks);
/* A valid plan, with blocks of up to about `most_bytes`. */
trial_plan trial_draw(uint64_t seed, operation what, size_t most_bytes, int ranks);
/* Gives the plan this element type, about `bytes` a block, and an operator that suits. */
void trial_plan_resize(trial_plan *plan, const element *what, size_t bytes);

void trial_prepare(trial *self, msv_comm *comm, const trial_plan *plan);
/* Runs a blocking plan to its end. */
void trial_start(trial *self);
void trial_wait(trial *self);
msv_code trial_error(const trial *self);
void trial_close(trial *self);

/* These give NULL, or what is wrong, as text that lasts until the next call. */
const char *trial_check(const trial *self);
/* After an error: that nothing was written but inside destinations, and that a vector is as it was. */
const char *trial_check_bounds(const trial *self);
const char *trial_describe(const trial *self, const char *problem);
/* All the steps, from preparing to closing. */
const char *trial_run(msv_comm *comm, const trial_plan *plan);

#endif
