/* All that Missive asks of MPI. transport/mpi provides it, or transport/self in a build without MPI. */
#ifndef MSV_TRANSPORT_NET_H
#define MSV_TRANSPORT_NET_H

#include "data/layout/layout.h"
#include "data/reduce/reduce.h"

#include <missive/comm.h>

/* ---- The job ---- */

typedef enum msv_job_state { MSV_JOB_NOT_STARTED, MSV_JOB_RUNNING, MSV_JOB_OVER } msv_job_state;

typedef struct msv_job {
    int rank, size;
    msv_threads threads;
} msv_job;

msv_job_state msv_net_state(void);
void msv_net_start(int *argc, char ***argv, msv_threads threads);
/* Gives MPI's error code. */
int msv_net_stop(void);
msv_job msv_net_job(void);
void msv_net_abort(int status);
/* Has `callback` run when the job stops, while communication still works. */
void msv_net_on_stop(void (*callback)(void));
/* The first line of what the MPI says about itself. */
const char *msv_net_name(void);

/* ---- Groups of ranks. These calls block. ---- */

/* Holds an MPI handle, which is an int or a pointer. */
typedef struct msv_net_handle {
    void *bits;
} msv_net_handle;

typedef struct msv_net {
    msv_net_handle own;   /* carries Missive's traffic */
    msv_net_handle given; /* the program's twin of it */
    bool owns_given;
    bool is_shared; /* the two are one, as in a net that is new from msv_net_dup or msv_net_split */
    int rank, size, max_tag;
} msv_net;

typedef struct msv_host {
    int id;       /* equal for the ranks that share memory */
    int ranks;    /* how many those are */
    bool crowded; /* they outnumber the CPUs that they may use */
} msv_host;

typedef enum msv_net_result { MSV_NET_MADE, MSV_NET_LEFT_OUT, MSV_NET_EXHAUSTED } msv_net_result;

msv_net_result msv_net_world(msv_net *net);
msv_net_result msv_net_dup(const msv_net *parent, msv_net *net);
/* A negative colour leaves this rank out. */
msv_net_result msv_net_split(const msv_net *parent, int colour, int key, msv_net *net);
/* Makes a shared net's two handles differ. The new one is the `given`, or else the `own`. It is collective,
 * but takes no place in the order of collectives. Gives false if MPI has no communicator left. */
bool msv_net_separate(msv_net *net, bool given);
/* Frees the `given` alone, which is all of a shared net. */
void msv_net_free_given(msv_net *net);
void msv_net_free(msv_net *net);
/* Gives false if MPI has no communicator left to find out with. */
bool msv_net_host(const msv_net *net, msv_host *found);
void msv_net_allgather(const msv_net *net, const void *mine, void *all, size_t bytes);
/* The bitwise or over all ranks. */
uint32_t msv_net_allreduce_or(const msv_net *net, uint32_t flags);

/* ---- Messages of less than 2 GiB ---- */

/* Each link gives out the tags of bodies for itself. Plans have those from the last one up to the net's
 * limit. */
enum {
    MSV_NET_HANDSHAKE,
    MSV_NET_PACKET,
    MSV_NET_PROFILE,
    MSV_NET_SEPARATE,
    MSV_NET_UNUSED,
    MSV_NET_FIRST_BODY,
    MSV_NET_FIRST_PLANNED = 16384
};

typedef struct msv_net_request {
    msv_net_handle handle;
    bool active;
} msv_net_request;

void msv_net_send(const msv_net *net, int peer, int tag, const void *data, size_t bytes,
                  msv_net_request *request);
/* Done only once a receive has matched it. */
void msv_net_send_synchronously(const msv_net *net, int peer, int tag, const void *data, size_t bytes,
                                msv_net_request *request);
/* `peer` may be MSV_ANY. */
void msv_net_receive(const msv_net *net, int peer, int tag, void *data, size_t capacity,
                     msv_net_request *request);

/* A receive whose arguments are the same each time, which Open MPI starts faster. It begins as zeros. */
typedef struct msv_net_persistent {
    msv_net_request request;
    bool is_made;
} msv_net_persistent;

void msv_net_receive_again(const msv_net *net, int peer, int tag, void *data, size_t capacity,
                           msv_net_persistent *persistent);
/* Frees one that is not under way. */
void msv_net_persistent_free(msv_net_persistent *persistent);

enum { MSV_NET_INLINE = 256 };
/* Whether messages of up to that length take a much shorter path. */
bool msv_net_has_inline_path(void);

typedef struct msv_net_arrival {
    int source;
    size_t bytes; /* 0 unless there is an inline path */
} msv_net_arrival;

/* msv_net_test for a receive. */
bool msv_net_has_arrived(msv_net_request *request, msv_net_arrival *arrival);

/* The length from which MPI moves runs faster than packing them for it does. */
size_t msv_net_long_run(void);
/* A send or a receive of a body, whose runs MPI walks itself. */
void msv_net_move_runs(const msv_net *net, int peer, int tag, bool sends, char *base,
                       const msv_even_runs *runs, msv_net_request *request);
bool msv_net_test(msv_net_request *request);
/* Ends a receive. Gives false if its message has come after all, and then sets `arrival` unless NULL. */
bool msv_net_cancel(msv_net_request *request, msv_net_arrival *arrival);
/* Lets the program's own MPI traffic advance. */
void msv_net_poke(const msv_net *net);

static inline bool msv_net_done(msv_net_request *request) {
    return !request->active || msv_net_test(request);
}

/* ---- MPI's own collectives, on contiguous data of less than 2 GiB ---- */

typedef enum msv_operation {
    MSV_BARRIER,
    MSV_BCAST,
    MSV_GATHER,
    MSV_ALLGATHER,
    MSV_SCATTER,
    MSV_ALLTOALL,
    MSV_GATHERV,
    MSV_ALLGATHERV,
    MSV_SCATTERV,
    MSV_ALLTOALLV,
    MSV_REDUCE,
    MSV_ALLREDUCE,
    MSV_SCAN,
    MSV_EXSCAN,
    MSV_REDUCE_SCATTER,
    MSV_REDUCE_SCATTERV,
    MSV_SYNC /* a handshake alone */
} msv_operation;

typedef struct msv_net_collective {
    msv_operation operation; /* of the v-forms, only MSV_ALLGATHERV and MSV_REDUCE_SCATTERV */
    int root;
    bool blocking;
    bool in_place;    /* this rank's block already lies where it belongs */
    const void *send; /* a broadcast uses `recv` alone */
    void *recv;
    size_t count;               /* bytes in a block, or elements of a reduction */
    const int *counts, *displs; /* of a v-form */
    msv_op op;
    msv_type type;
    bool commutes;
    const msv_reducer *reducer; /* must last until the task is done */
} msv_net_collective;

typedef struct msv_net_task {
    msv_net_request request;
    msv_net_handle type, op; /* made for this task, and freed when it is done */
} msv_net_task;

void msv_net_collect(const msv_net *net, const msv_net_collective *collective, msv_net_task *task);
bool msv_net_collected(msv_net_task *task);

#endif
