/* Making and closing communicators. */
#ifndef MSV_OPS_COMM_LIFE_H
#define MSV_OPS_COMM_LIFE_H

#include "ops/coll/engine.h"

typedef struct msv_closing {
    msv_call call;
    msv_coll coll;
    bool may_be_put_aside; /* the wait for it ends early if any rank has left */
} msv_closing;

void msv_context_init(msv_context *context, msv_job job, const msv_settings *settings);
/* Makes the arena unless it has, and says whether there is one. */
bool msv_context_make_arena(msv_context *context);
/* Frees what it holds. Its communicators must be gone; it can then serve new ones. */
void msv_context_release(msv_context *context);

typedef struct msv_comm_seed {
    msv_context *context;
    msv_net net;
    msv_host host;
    const msv_settings *settings;
    const char *name;
    msv_error_mode mode;
    bool from_init;
    bool failed;       /* this rank cannot go on, and only takes part to say so */
    msv_comm *storage; /* NULL to allocate it */
} msv_comm_seed;

/* Collective over the seed's net, which it takes over. It blocks, so the context must not be locked. Gives
 * NULL on all ranks or on none, with MSV_ERR_MEMORY or MSV_ERR_PEER in `*problem`. */
msv_comm *msv_comm_make(const msv_comm_seed *seed, msv_code *problem);

/* A communicator of ranks that share a node in `whole` takes one exchange, and no communicator of MPI's. Each
 * rank makes its offer, the caller gathers the seats in any way, and each accepts them. Both calls are local,
 * and need the lock. If any rank's offer gave NULL, accepting frees the communicator and gives false. */
typedef struct msv_comm_seat {
    int32_t rank; /* in `whole` */
    int32_t slot;
} msv_comm_seat;

msv_comm *msv_comm_offer(const msv_comm *whole, msv_net net, const char *name, msv_comm_seat *seat);
bool msv_comm_accept(msv_comm *comm, const msv_comm *whole, const msv_comm_seat *seats);

/* For the drop-in, once it has started MPI: makes the process's context, and gives its world. The second ends
 * MPI, and closes all communicators in the last of its callbacks; it gives what MPI does. */
msv_comm *msv_process_serve_mpi(const char *name, msv_site site);
int msv_process_stop(const char *name, msv_site site);

/* msv_split as a step of a larger call. NULL for a negative colour, or on failure. */
msv_comm *msv_split_step(msv_call *call, int colour, int key, const char *name);

/* msv_comm_make's problem, in words. */
const char *msv_comm_problem(msv_code problem);

void msv_comm_set_mode(msv_comm *comm, msv_error_mode mode);

/* Makes later calls on it fail. It must have left the list of open ones. */
void msv_comm_retire(msv_comm *comm);
/* Frees all that a communicator holds, except its own struct. */
void msv_comm_dismantle(msv_comm *comm);

/* msv_comm_free, as a whole call of that name. It sets the handle to NULL unless the communicator is kept. */
msv_status msv_comm_close(msv_comm **handle, const char *name, msv_site site);

/* msv_comm_dispose of any but the communicator of msv_init, as a whole call of that name. */
void msv_comm_let_go(msv_comm *comm, bool unwinding, const char *name, msv_site site);
/* Waits for a request that an exception has left unfinished, but only for some seconds, since its peers may
 * never come. It then ends the job: the request would go on using memory that is about to be freed. */
void msv_await_unwinding(msv_call *call, msv_request *request);

typedef enum msv_close_mode {
    MSV_CLOSE_FROM_INIT, /* those that come from msv_init */
    MSV_CLOSE_ALL,
    /* All ranks shake hands on each, as in closing. But it stays open unless another rank frees it, since
     * callbacks of the program's may still follow in MPI_Finalize. */
    MSV_CLOSE_LENIENTLY
} msv_close_mode;

/* Closes a context's communicators, collectively. They stay as markers, so that a later call on one gets a
 * message. */
void msv_comms_close(msv_context *context, msv_close_mode which, const char *name, msv_site site);
/* Takes apart the freed communicators that all ranks are done with. It lets go of the lock to call MPI. */
void msv_comms_reap(msv_context *context);
/* For a long wait: compares backlogs, advances freed communicators, and ends the job if the wait is for a
 * rank on another node that has closed the communicator. */
void msv_comms_tend(const msv_waiting *waiting, double seconds);
/* Leaves no request with MPI, which may stop after any call. */
void msv_context_quiesce(msv_context *context);

#endif
