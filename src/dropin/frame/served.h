/* Which of the program's communicators are served, and how. Every rank of one comes to the same answer. */
#ifndef MSV_DROPIN_FRAME_SERVED_H
#define MSV_DROPIN_FRAME_SERVED_H

#include "dropin/frame/state.h"

/* NULL if it is unknown. MPI may already have given a handle that another thread is freeing to a new one. */
MSV_INLINE msv_served *msv_served_find(MPI_Comm comm) {
    if (comm == MPI_COMM_WORLD)
        return msv_drop_in.world;
    msv_tables_lock();
    msv_served *served = msv_table_find(&msv_drop_in.comms, MSV_KEY_OF(comm));
    if (served && MSV_UNLIKELY(served->freed_by) && served->freed_by != msv_thread_id())
        served = NULL;
    msv_tables_unlock();
    return served;
}

/* Finishes setting it up as far as this call allows, and gives what serves the call, or NULL. */
msv_comm *msv_served_settle(msv_served *served, bool is_blocking_collective);

/* Lists the world and MPI_COMM_SELF. */
void msv_served_start(void);
/* Finishes all that are joining, and forgets all. */
void msv_served_stop(void);

/* Collective over a communicator that MPI has just made. `parent` may be NULL. */
void msv_served_adopt(MPI_Comm comm, const msv_served *parent, const char *name);

/* For a duplicate of a communicator on one node, in the place of that call among the parent's collectives. It
 * waits for nobody. Once MPI has given the handle, or MPI_COMM_NULL, the second takes it. */
msv_served *msv_served_duplicate(msv_served *parent, const char *name, msv_site site);
void msv_served_bind(msv_served *served, MPI_Comm comm);

/* Takes it off the table, and drops the program's reference. */
void msv_served_forget(msv_served *served);
/* Once its last reference is gone. */
void msv_served_close(msv_served *served);

#endif
