/* Catching a program that exits without finalizing, or with leaks that MPI_Finalize could not be sure of. */
#include "ops/comm/leaks.h"

#include <stdlib.h>
#include <unistd.h>

static struct {
    msv_context *context;
    msv_call init;
    pid_t process; /* a forked child exits as it likes */
    bool succeeds;
} watched;

/* A program that exits with a failure has said why, and its status must stand. Only glibc tells it. */
#ifdef __GLIBC__
static void note_status(int status, void *unused) {
    (void)unused;
    watched.succeeds = status == 0;
}
#endif

void msv_watch_exit(msv_context *context, const char *init_name, msv_site init_site) {
    watched.context = context;
    watched.init = (msv_call){.name = init_name, .site = init_site};
    watched.process = getpid();
#ifdef __GLIBC__
    (void)on_exit(note_status, NULL);
#endif
}

static void report_late_leaks(const msv_context *context) {
    bool is_fatal = false;
    MSV_LIST_EACH (node, &context->comms) {
        const msv_comm *comm = MSV_CONTAINER(node, msv_comm, in_context);
        char text[3 * MSV_ERROR_TEXT] = "";
        msv_leaks_describe(comm, text, sizeof text);
        if (!text[0])
            continue;
        msv_text_append(text, sizeof text, "\n  rank %d: MPI_Finalize", comm->rank);
        msv_report(text + 1);
        is_fatal |= comm->errors.mode == MSV_ERRORS_ABORT;
    }
    if (is_fatal)
        msv_end_job(EXIT_FAILURE);
}

/* It runs after the program's own exit handlers and destructors, any of which may finalize. */
__attribute__((destructor(101))) static void check_exit(void) {
    if (!watched.succeeds || watched.process != getpid())
        return;
    msv_context *context = watched.context;
    if (msv_net_state() != MSV_JOB_RUNNING) {
        report_late_leaks(context);
        return;
    }
    char text[4 * MSV_ERROR_TEXT] = "";
    const bool is_tolerated = context->serves_mpi && !context->settings.check;
    msv_text_append(text, sizeof text,
                    "missive: %srank %d exits without %s\n  rank %d: ", is_tolerated ? "warning: " : "",
                    context->job.rank, context->serves_mpi ? "MPI_Finalize" : "msv_finalize",
                    context->job.rank);
    msv_call_describe(&watched.init, text, sizeof text);
    if (msv_lock_borrow(&context->lock)) {
        MSV_LIST_EACH (node, &context->comms)
            msv_leaks_describe(MSV_CONTAINER(node, msv_comm, in_context), text, sizeof text);
    }
    msv_report(text);
    if (!is_tolerated)
        msv_end_job(EXIT_FAILURE);
}
