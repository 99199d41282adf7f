#include "ops/leaks.h"

#include "ops/match.h"
#include "ops/needs.h"

#include <stdlib.h>
#include <unistd.h>

enum { LEAKS_LISTED = 6 };

static void append_rest(char *lines, size_t count) {
    if (count > LEAKS_LISTED)
        msv_text_append(lines, MSV_ERROR_TEXT, "\n  and %zu more", count - LEAKS_LISTED);
}

/* Each appends its finding to `text`, and says whether there is one. */

static bool describe_requests(const msv_comm *comm, char *text, size_t capacity) {
    char lines[MSV_ERROR_TEXT] = "";
    size_t count = 0;
    MSV_LIST_EACH (node, &comm->requests) {
        if (count++ >= LEAKS_LISTED)
            continue;
        msv_text_append(lines, sizeof lines, "\n  rank %d: ", comm->rank);
        msv_call_describe(MSV_CONTAINER(node, msv_loan, in_comm)->call, lines, sizeof lines);
    }
    append_rest(lines, count);
    if (count)
        msv_text_append(text, capacity, "%zu request%s on \"%s\" %s never waited for%s", count,
                        count == 1 ? "" : "s", comm->name, count == 1 ? "was" : "were", lines);
    return count != 0;
}

static bool describe_messages(const msv_comm *comm, char *text, size_t capacity) {
    char lines[MSV_ERROR_TEXT] = "";
    size_t count = 0;
    MSV_LIST_EACH (node, &comm->early) {
        const msv_early *early = MSV_CONTAINER(node, msv_early, in_comm);
        if (count++ < LEAKS_LISTED)
            msv_text_append(lines, sizeof lines, "\n  %s",
                            msv_envelope_describe(comm, early->link, &early->envelope).text);
    }
    append_rest(lines, count);
    if (count)
        msv_text_append(text, capacity, "%zu message%s on \"%s\" %s never received%s", count,
                        count == 1 ? "" : "s", comm->name, count == 1 ? "was" : "were", lines);
    return count != 0;
}

void msv_report_requests(msv_call *call) {
    char text[MSV_ERROR_TEXT] = "";
    if (describe_requests(call->comm, text, sizeof text))
        msv_call_fail(call, MSV_ERR_LEAK, "%s", text);
}

void msv_report_messages(msv_call *call) {
    msv_comm *comm = call->comm;
    char text[MSV_ERROR_TEXT] = "";
    if (!describe_messages(comm, text, sizeof text))
        return;
    MSV_LIST_EACH (node, &comm->early) {
        msv_early *early = MSV_CONTAINER(node, msv_early, in_comm);
        if (early->link && early->link->ring)
            msv_link_owe(early->link, early->envelope.kind, early->capacity);
        msv_early_free(comm, early);
    }
    msv_call_fail(call, MSV_ERR_LEAK, "%s", text);
}

/* ---- Exit ---- */

static struct {
    msv_context *context;
    msv_site init_site;
    pid_t process; /* a forked child exits as it likes */
    bool succeeds;
} watched;

/* A program that exits with a failure has said why, and its status must stand. Only glibc tells the status.
 */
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
        MSV_LIST_EACH (node, &context->comms) {
            const msv_comm *comm = MSV_CONTAINER(node, msv_comm, in_context);
            char finding[MSV_ERROR_TEXT] = "";
            if (describe_requests(comm, finding, sizeof finding))
                msv_text_append(text, sizeof text, "\nmissive: %s", finding);
            finding[0] = '\0';
            if (describe_messages(comm, finding, sizeof finding))
                msv_text_append(text, sizeof text, "\nmissive: %s", finding);
        }
    }
    msv_report(text);
    msv_end_job(EXIT_FAILURE);
}
