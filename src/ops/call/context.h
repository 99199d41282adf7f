/* What one rank's communicators share. Nothing here is global, so ranks can be threads of a test. */
#ifndef MSV_OPS_CALL_CONTEXT_H
#define MSV_OPS_CALL_CONTEXT_H

#include "base/list.h"
#include "base/lock.h"
#include "base/pool.h"
#include "base/settings.h"
#include "base/tree.h"
#include "transport/net.h"
#include "transport/node/poll_set.h"

typedef struct msv_link msv_link;

typedef struct msv_context msv_context;
struct msv_call;
struct msv_waiting;

enum { MSV_FILES = 1024 };

/* What the folders above do for this one. */
typedef struct msv_context_hooks {
    void (*progress)(msv_context *context); /* advances everything a little */
    bool (*link_is_busy)(const msv_link *link);
    void (*long_wait)(const struct msv_waiting *waiting, double seconds); /* does what no short one needs */
    /* Around a guarded call, under the lock. */
    void (*enter)(const struct msv_call *call);
    void (*leave)(msv_context *context, size_t bytes);
} msv_context_hooks;

typedef enum msv_pin_kind { MSV_PIN_READ, MSV_PIN_WRITTEN, MSV_PIN_FILLED, MSV_PIN_KINDS } msv_pin_kind;

typedef struct msv_warning {
    msv_site site;
    msv_code code;
} msv_warning;

struct msv_context {
    const msv_context_hooks *hooks;
    msv_job job;
    msv_settings settings;
    msv_lock lock;
    bool any_thread;    /* may call; otherwise only the lock's owner */
    bool concurrent;    /* and several at once */
    bool yields;        /* a wait gives its core away at once */
    bool in_background; /* the progress thread holds the lock */
    bool without_mpi;   /* and may not call MPI */
    bool outlives_stop; /* MPI_Finalize has begun, and has left communicators open for later callbacks */
    /* Its calls are MPI's, from the drop-in. What MPI lets pass is then only warned of, a truncated message
     * is left to MPI's error handler, and waits keep MPI advancing. */
    bool serves_mpi;
    bool is_ringing; /* edges are listed to wake peers, for which those that a wait is at now will do */
    const struct msv_call *resting; /* has let go of the lock in a wait */
    msv_doorbell *doorbell;         /* the arena's, or else the private one */
    uint64_t events;                /* grows whenever anything advances */
    size_t transfers;               /* sends and receives under way */
    uint32_t failed_tests;
    msv_pool pool;

    msv_list comms;        /* in the order made */
    msv_list freed;        /* by the program, and waiting for the other ranks to do so */
    msv_list closed;       /* by finalizing; kept so that a late call gets a message */
    msv_list abandoned;    /* the same, but an error kept them from being taken apart */
    msv_list eager_queues; /* communicators that expect packets through MPI */
    msv_list collecting;   /* communicators with a collective under way */
    msv_list busy_links;   /* links with something to send, or a body under way through MPI */
    msv_list active;       /* in the order started */
    msv_tree *pins[MSV_PIN_KINDS];
    const msv_net *poked; /* any with more than one rank, or NULL */

    msv_arena arena;
    bool arena_failed;
    uint32_t obstacles; /* that have kept any communicator off the node path */
    msv_comm *by_slot[MSV_SLOTS];
    msv_link *node_links[MSV_NODE_RANKS];
    msv_ring *rings[MSV_NODE_RANKS]; /* of those links */
    size_t node_link_count;
    msv_poll_set poll_set;

    /* Source files that have sent messages; an envelope names its site by an index here. */
    const char *files[MSV_FILES];
    size_t file_count, latest_file;

    pthread_t helper;
    _Atomic bool helper_polls;
    msv_doorbell private_doorbell;
    double next_ring, next_survey, survey_took, preempted_at, shared_until;
    unsigned lone_yields; /* in a row, that found nobody else who wanted the core */
    bool has_hinted;
    int twins;       /* communicators that hold a second one of MPI's for msv_to_mpi */
    int leader_nets; /* or one among their leaders */
    uint64_t stall_count;
    struct {
        msv_list to_take, until_entering, until_polling;
    } checksums;
    msv_vec(msv_warning) warnings; /* that have been given */
    struct msv_profile *profile;   /* NULL where ranks are threads */
};

/* The process's own, or NULL before its first communicator. */
extern msv_context *_Atomic msv_process_context;

static inline void msv_context_lock(msv_context *context) {
    msv_lock_take(&context->lock);
}

static inline void msv_context_unlock(msv_context *context) {
    msv_lock_release(&context->lock);
}

#endif
