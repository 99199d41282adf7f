/* MPI_Init and MPI_Finalize. Until the first has run, the drop-in does nothing at all. */
#include "dropin/calls/messages.h"
#include "transport/mpi/handle.h"

#include <stdio.h>

static msv_call finalizing;

/* A message that no call waits for may need its envelope, its clear-to-send and its body to arrive, and all
 * that before its communicator is taken apart. */
static void let_messages_arrive(void) {
    enum { STEPS = 3 };
    msv_call call;
    if (!msv_call_enter(&call, msv_drop_in.job, finalizing.name, finalizing.site))
        return;
    msv_call_mix_text(&call, call.name);
    for (int step = 0; step < STEPS; step++) {
        do
            msv_poll(&call, NULL, 0);
        while (!msv_list_empty(&call.context->busy_links));
        (void)msv_synchronize(&call);
    }
    msv_take_in(&call, 0);
    msv_call_end(&call);
}

/* MPI_Finalize runs the program's callbacks first, then this one, and then the one that closes Missive's
 * communicators. */
static int stop_serving(MPI_Comm comm, int key, void *value, void *extra) {
    (void)comm, (void)key, (void)value, (void)extra;
    let_messages_arrive();
    msv_orphans_reap(true);
    msv_drop_in.profiles = false;
    msv_served_stop();
    msv_matches_stop();
    msv_tokens_stop();
    msv_datatypes_stop();
    MSV_NEXT(Comm_free)(&msv_drop_in.self);
    return MPI_SUCCESS;
}

/* The lowest rank that has an obstacle says so. */
static bool steps_aside(void) {
    const char *obstacle = msv_next_obstacle();
    const int rank = msv_net_job().rank;
    int first = obstacle ? rank : INT_MAX;
    MSV_NEXT(Allreduce)(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (first == rank) {
        char line[256];
        (void)snprintf(line, sizeof line, "missive: all calls go to MPI: %s", obstacle);
        msv_report(line);
    }
    return first != INT_MAX;
}

static int start(const msv_mpi_call *call, int result) {
    if (result != MPI_SUCCESS || steps_aside())
        return result;
    msv_set_report_writer(msv_write_with_lines);
    msv_drop_in.job = msv_process_serve_mpi(call->name, msv_mpi_site(call));
    msv_drop_in.context = msv_drop_in.job->context;
    msv_drop_in.is_concurrent = msv_drop_in.context->concurrent;
    msv_drop_in.profiles = msv_drop_in.job->settings.profile;
    msv_drop_in.max_tag = msv_drop_in.job->net.max_tag;
    msv_lock_init(&msv_drop_in.lock, msv_drop_in.is_concurrent);
    MSV_NEXT(Comm_dup)(MPI_COMM_SELF, &msv_drop_in.self);
    MPI_Comm_set_errhandler(msv_drop_in.self, MPI_ERRORS_RETURN);
    /* Every call looks something up, so chains must be short from the start. */
    msv_queues *const tables[] = {&msv_drop_in.comms, &msv_drop_in.datatypes, &msv_drop_in.tokens};
    for (size_t i = 0; i < MSV_LENGTH(tables); i++)
        for (int step = 0; step < 3; step++)
            msv_queues_grow(tables[i]);
    msv_datatypes_start();
    msv_served_start();

    int key = MPI_KEYVAL_INVALID;
    finalizing.name = "MPI_Finalize";
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop_serving, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
    return result;
}

static int finalize(const msv_mpi_call *call) {
    if (!msv_drop_in.world)
        return MSV_PASS_ON;
    finalizing.site = msv_mpi_site(call);
    return msv_process_stop(finalizing.name, finalizing.site);
}

MSV_ENTRY(Init, (int *argc, char ***argv), (argc, argv), msv_next_check(),
          start(&call, MSV_NEXT(Init)(argc, argv)))
MSV_ENTRY(Init_thread, (int *argc, char ***argv, int wanted, int *granted), (argc, argv, wanted, granted),
          msv_next_check(), start(&call, MSV_NEXT(Init_thread)(argc, argv, wanted, granted)))
MSV_ENTRY(Finalize, (void), (), finalize(&call))
