/* What the drop-in knows of the process. */
#ifndef MSV_DROPIN_FRAME_STATE_H
#define MSV_DROPIN_FRAME_STATE_H

#include "dropin/frame/next.h"
#include "ops/comm/life.h"

typedef enum msv_served_state {
    MSV_SERVED_SETTLED,
    MSV_SERVED_ALONE,   /* it has one rank, and is set up when it is first used */
    MSV_SERVED_JOINING, /* its ranks' seats are on their way through the parent */
    MSV_SERVED_SPANNING /* it is set up once it has had enough blocking collectives to pay for that */
} msv_served_state;

/* A communicator of the program's, all of whose ranks run under the drop-in. */
typedef struct msv_served {
    msv_entry entry;
    MPI_Comm handle;
    msv_comm *_Atomic whole; /* serves all its calls, if it lies on one node */
    msv_comm *spanning;      /* otherwise serves its blocking collectives, or is NULL */
    _Atomic uint8_t state;   /* an msv_served_state */
    bool returned_errors;    /* when it was freed */
    uintptr_t freed_by;      /* the thread, or 0 */
    size_t references;       /* the program's handle, requests, and children that are joining */
    unsigned blocking_collectives;
    struct msv_joining *joining;
    struct msv_neighbours *neighbours; /* of its topology, once a collective has asked */
    msv_call freeing;
} msv_served;

typedef struct msv_drop_in_state {
    msv_served *world; /* NULL unless calls are being served */
    msv_context *context;
    msv_comm *job; /* Missive's own communicator of all ranks */
    bool is_concurrent, profiles;
    int max_tag;
    MPI_Comm self; /* a private one, on which errors are returned */

    /* For the tables and reference counts. Nothing else is locked or called while it is held. */
    msv_lock lock;
    msv_queues comms, datatypes, tokens, matches;
    /* For what happens once, and calls MPI. */
    pthread_mutex_t setting_up;
} msv_drop_in_state;

extern msv_drop_in_state msv_drop_in;

MSV_INLINE void msv_tables_lock(void) {
    if (MSV_UNLIKELY(msv_drop_in.is_concurrent))
        msv_lock_take(&msv_drop_in.lock);
}

MSV_INLINE void msv_tables_unlock(void) {
    if (MSV_UNLIKELY(msv_drop_in.is_concurrent))
        msv_lock_release(&msv_drop_in.lock);
}

/* A handle is an int or a pointer. */
#define MSV_KEY_OF(handle) ((uint64_t)(uintptr_t)(handle))

/* The object whose `entry`, its first member, has that key; or NULL. The tables must be locked. */
MSV_INLINE void *msv_table_find(msv_queues *table, uint64_t key) {
    return *msv_queues_find(table, key);
}

/* MPI has no way to go on without memory, so this ends the job. */
void *msv_need(void *block) __attribute__((returns_nonnull));

#endif
