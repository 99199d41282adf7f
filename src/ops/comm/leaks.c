#include "ops/comm/leaks.h"

#include "ops/p2p/incoming.h"

enum { LEAKS_LISTED = 6 };

static void append_rest(char *lines, size_t count) {
    if (count > LEAKS_LISTED)
        msv_text_append(lines, MSV_ERROR_TEXT, "\n  and %zu more", count - LEAKS_LISTED);
}

/* Each appends its finding to `text`, and says whether there is one. */

static bool describe_requests(const msv_comm *comm, char *text, size_t capacity) {
    char lines[MSV_ERROR_TEXT] = "";
    size_t count = 0;
    MSV_LIST_EACH (node, &comm->context->active) {
        const msv_call *call = MSV_CONTAINER(node, msv_active_op, in_context)->request->call;
        if (call->comm != comm || count++ >= LEAKS_LISTED)
            continue;
        msv_text_append(lines, sizeof lines, "\n  rank %d: ", comm->rank);
        msv_call_describe(call, lines, sizeof lines);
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
    MSV_LIST_EACH (node, &comm->unexpected) {
        const msv_unexpected *unexpected = MSV_CONTAINER(node, msv_unexpected, in_comm);
        if (count++ < LEAKS_LISTED)
            msv_text_append(lines, sizeof lines, "\n  %s",
                            msv_envelope_describe(comm, unexpected->link, &unexpected->envelope).text);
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
        (void)msv_call_tolerate(call, MSV_ERR_LEAK, "%s", text);
}

void msv_report_messages(msv_call *call) {
    msv_comm *comm = call->comm;
    if (msv_list_empty(&comm->unexpected))
        return;
    char text[MSV_ERROR_TEXT] = "";
    (void)describe_messages(comm, text, sizeof text);
    MSV_LIST_EACH (node, &comm->unexpected) {
        msv_unexpected *unexpected = MSV_CONTAINER(node, msv_unexpected, in_comm);
        if (unexpected->link && unexpected->link->ring)
            msv_link_free_credit(unexpected->link, unexpected->envelope.kind, unexpected->capacity);
        msv_unexpected_free(comm, unexpected);
    }
    if (!comm->is_unwound)
        (void)msv_call_tolerate(call, MSV_ERR_LEAK, "%s", text);
}

void msv_leaks_describe(const msv_comm *comm, char *text, size_t capacity) {
    char finding[MSV_ERROR_TEXT] = "";
    if (describe_requests(comm, finding, sizeof finding))
        msv_text_append(text, capacity, "\nmissive: %s", finding);
    finding[0] = '\0';
    if (describe_messages(comm, finding, sizeof finding))
        msv_text_append(text, capacity, "\nmissive: %s", finding);
}
