/* Catching a program that exits without finalizing. */
#include "ops/leaks.h"

#include <stdlib.h>
#include <unistd.h>

static struct {
    msv_context *context;
    msv_site init_site;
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

void msv_watch_exit(msv_context *context, msv_site init_site) {
    watched.context = context;
    watched.init_site = init_site;
    watched.process = getpid();
#ifdef __GLIBC__
    (void)on_exit(note_status, NULL);
#endif
}

/* It runs after the program's own exit handlers and destructors, any of which may finalize. */
__attribute__((destructor(101))) static void check_exit(void) {
    if (!watched.succeeds || watched.process != getpid() || msv_net_state() != MSV_JOB_RUNNING)
        return;
    msv_context *context = watched.context;
    char text[4 * MSV_ERROR_TEXT] = "";
    msv_text_append(text, sizeof text,
                    "missive: rank %d exits without msv_finalize\n  rank %d: ", context->job.rank,
                    context->job.rank);
    msv_call_describe(&(msv_call){.name = "msv_init", .site = watched.init_site}, text, sizeof text);
    if (!context->locks || pthread_mutex_trylock(&context->lock) == 0) {
        MSV_LIST_EACH (node, &context->comms)
            msv_leaks_describe(MSV_CONTAINER(node, msv_comm, in_context), text, sizeof text);
    }
    msv_report(text);
    msv_end_job(EXIT_FAILURE);
}
