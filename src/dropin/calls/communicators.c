/* Making and freeing communicators. MPI does both, once, so attribute callbacks run as they always do. */
#include "dropin/frame/token.h"

#include <stdio.h>

/* MPI's constructors block. A handshake before one turns a rank that is missing into a report. */
static void meet(msv_mpi_call *call, MPI_Comm parent) {
    msv_call meeting;
    if (!msv_mpi_enter(call, parent) || !msv_call_enter(&meeting, call->comm, call->name, msv_mpi_site(call)))
        return;
    msv_call_mix_text(&meeting, "constructor");
    (void)msv_synchronize(&meeting);
    msv_call_end(&meeting);
}

static int adopt(const msv_mpi_call *call, int result, const MPI_Comm *made) {
    if (result == MPI_SUCCESS && *made != MPI_COMM_NULL && msv_drop_in.world)
        msv_served_adopt(*made, call->served, call->name);
    return result;
}

#define CONSTRUCTOR(name, parameters, arguments) \
    MSV_ENTRY(name, parameters, arguments, meet(&call, comm), adopt(&call, MSV_NEXT(name) arguments, made))
/* One in which not all ranks of an intracommunicator take part. */
#define LOOSE_CONSTRUCTOR(name, parameters, arguments) \
    MSV_ENTRY(name, parameters, arguments, adopt(&call, MSV_NEXT(name) arguments, made))

CONSTRUCTOR(Comm_split, (MPI_Comm comm, int colour, int key, MPI_Comm *made), (comm, colour, key, made))
CONSTRUCTOR(Comm_split_type, (MPI_Comm comm, int kind, int key, MPI_Info info, MPI_Comm *made),
            (comm, kind, key, info, made))
CONSTRUCTOR(Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm *made), (comm, group, made))
CONSTRUCTOR(Cart_create,
            (MPI_Comm comm, int axes, const int sizes[], const int periodic[], int reorders, MPI_Comm *made),
            (comm, axes, sizes, periodic, reorders, made))
CONSTRUCTOR(Cart_sub, (MPI_Comm comm, const int kept[], MPI_Comm *made), (comm, kept, made))
CONSTRUCTOR(Graph_create,
            (MPI_Comm comm, int nodes, const int ends[], const int edges[], int reorders, MPI_Comm *made),
            (comm, nodes, ends, edges, reorders, made))
CONSTRUCTOR(Dist_graph_create,
            (MPI_Comm comm, int count, const int from[], const int degrees[], const int to[],
             const int weights[], MPI_Info info, int reorders, MPI_Comm *made),
            (comm, count, from, degrees, to, weights, info, reorders, made))
CONSTRUCTOR(Dist_graph_create_adjacent,
            (MPI_Comm comm, int in, const int from[], const int in_weights[], int out, const int to[],
             const int out_weights[], MPI_Info info, int reorders, MPI_Comm *made),
            (comm, in, from, in_weights, out, to, out_weights, info, reorders, made))
LOOSE_CONSTRUCTOR(Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *made),
                  (comm, group, tag, made))
LOOSE_CONSTRUCTOR(Intercomm_merge, (MPI_Comm comm, int is_high, MPI_Comm *made), (comm, is_high, made))
#if MSV_HAS_MPI_4_CALLS
LOOSE_CONSTRUCTOR(Comm_create_from_group,
                  (MPI_Group group, const char *tag, MPI_Info info, MPI_Errhandler handler, MPI_Comm *made),
                  (group, tag, info, handler, made))
#endif

/* ---- Duplicates, whose ranks are known before MPI has made them ---- */

/* Leaves the duplicate as the call's communicator. */
static bool begin_duplicate(msv_mpi_call *call, MPI_Comm comm, const MPI_Comm *made, bool waits) {
    (void)msv_mpi_enter(call, comm);
    if (!call->served || !made)
        return false;
    call->served = msv_served_duplicate(call->served, call->name, msv_mpi_site(call));
    if (waits && call->served->joining)
        (void)msv_served_settle(call->served, false);
    return true;
}

/* Both MPIs give the handle at once, even in MPI_Comm_idup. */
static int end_duplicate(const msv_mpi_call *call, int result, const MPI_Comm *made) {
    msv_served_bind(call->served, result == MPI_SUCCESS ? *made : MPI_COMM_NULL);
    return result;
}

#define DUPLICATOR(name, waits, parameters, arguments)                   \
    MSV_ENTRY(name, parameters, arguments,                               \
              begin_duplicate(&call, comm, made, waits)                  \
                  ? end_duplicate(&call, MSV_NEXT(name) arguments, made) \
                  : MSV_PASS_ON)

DUPLICATOR(Comm_dup, true, (MPI_Comm comm, MPI_Comm *made), (comm, made))
DUPLICATOR(Comm_dup_with_info, true, (MPI_Comm comm, MPI_Info info, MPI_Comm *made), (comm, info, made))
DUPLICATOR(Comm_idup, false, (MPI_Comm comm, MPI_Comm *made, MPI_Request *request), (comm, made, request))
#if MSV_HAS_MPI_4_CALLS
DUPLICATOR(Comm_idup_with_info, false, (MPI_Comm comm, MPI_Info info, MPI_Comm *made, MPI_Request *request),
           (comm, info, made, request))
#endif

/* ---- Freeing. It stays served while MPI runs the program's callbacks, and until its requests are finished.
 * ---- */

static void mark(msv_served *served, uintptr_t thread) {
    msv_tables_lock();
    served->freed_by = thread;
    msv_tables_unlock();
}

static int destroy(const msv_mpi_call *call, MPI_Comm *comm, int (*by_mpi)(MPI_Comm *)) {
    msv_served *served =
        comm && *comm != MPI_COMM_WORLD && *comm != MPI_COMM_SELF ? msv_served_find(*comm) : NULL;
    if (!served)
        return MSV_PASS_ON;
    if (served->references > 1) {
        msv_orphans_reap(true);
        served->returned_errors = !msv_mpi_errors_are_fatal(*comm);
    }
    mark(served, msv_thread_id());
    const int result = by_mpi(comm);
    if (result != MPI_SUCCESS) {
        mark(served, 0);
        return result;
    }
    served->freeing = (msv_call){.name = call->name, .site = msv_mpi_site(call)};
    msv_served_forget(served);
    return result;
}

MSV_ENTRY(Comm_free, (MPI_Comm * comm), (comm), destroy(&call, comm, MSV_NEXT(Comm_free)))
MSV_ENTRY(Comm_disconnect, (MPI_Comm * comm), (comm), destroy(&call, comm, MSV_NEXT(Comm_disconnect)))

/* ---- The name, for reports ---- */

static int set_name(msv_mpi_call *call, MPI_Comm comm, const char *name) {
    if (name && comm != MPI_COMM_WORLD && msv_mpi_enter(call, comm)) {
        msv_context_lock(msv_drop_in.context);
        (void)snprintf(call->comm->name, sizeof call->comm->name, "%s", name);
        msv_context_unlock(msv_drop_in.context);
    }
    return MSV_NEXT(Comm_set_name)(comm, name);
}

MSV_ENTRY(Comm_set_name, (MPI_Comm comm, const char *name), (comm, name), set_name(&call, comm, name))
