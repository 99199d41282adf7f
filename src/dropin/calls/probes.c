/* Probes, and the receives of matched ones. */
#include "dropin/calls/messages.h"
#include "dropin/calls/waits.h"

/* A message that a matched probe has taken. Its handle is that of an empty message of MPI's, from this rank
 * to itself, which is not received until MPI ends. */
typedef struct match {
    msv_entry entry;
    MPI_Message handle;
    MPI_Request sent; /* MPICH 4.0.2 loses a message to itself whose request is freed */
    int private_tag;
    int source, tag;
    msv_token *token; /* of its receive; NULL while it is free */
    struct match *next;
} match;

static match *free_matches;
static int match_count;

static match *take_match(void) {
    msv_tables_lock();
    match *found = free_matches;
    free_matches = found ? found->next : NULL;
    msv_tables_unlock();
    if (found)
        return found;
    found = msv_need(msv_allocate_zeroed(1, sizeof *found));
    /* No other thread may match the message. */
    (void)pthread_mutex_lock(&msv_drop_in.setting_up);
    MSV_NEXT(Isend)(NULL, 0, MPI_BYTE, 0, 1, msv_drop_in.self, &found->sent);
    MSV_NEXT(Mprobe)(0, 1, msv_drop_in.self, &found->handle, MPI_STATUS_IGNORE);
    (void)pthread_mutex_unlock(&msv_drop_in.setting_up);
    msv_tables_lock();
    found->private_tag = MSV_TAG_MATCHED - match_count++;
    msv_queues_add(&msv_drop_in.matches, &found->entry, MSV_KEY_OF(found->handle));
    msv_tables_unlock();
    return found;
}

static void give_match(match *found) {
    found->token = NULL;
    msv_tables_lock();
    found->next = free_matches;
    free_matches = found;
    msv_tables_unlock();
}

void msv_matches_stop(void) {
    for (match *found; (found = (match *)msv_queues_any(&msv_drop_in.matches)); msv_free(found)) {
        msv_queues_remove(&msv_drop_in.matches, &found->entry);
        MSV_NEXT(Mrecv)(NULL, 0, MPI_BYTE, &found->handle, MPI_STATUS_IGNORE);
        MSV_NEXT(Wait)(&found->sent, MPI_STATUS_IGNORE);
    }
    free_matches = NULL;
}

typedef enum probe_kind { WAITS = 1, MATCHES = 2 } probe_kind;

/* MPI has the handle for a matched probe of nobody. */
static int probe(msv_mpi_call *call, unsigned kind, int from, int tag, MPI_Comm comm, int *flag,
                 MPI_Message *message, MPI_Status *status) {
    if (from == MPI_PROC_NULL || !msv_mpi_enter(call, comm))
        return MSV_PASS_ON;
    msv_side in;
    if (!msv_mpi_address(call, from, tag, true, &in) || !msv_mpi_check_pointer(call, "the flag", flag) ||
        !msv_mpi_check_status(call, status) ||
        ((kind & MATCHES) && !msv_mpi_check_pointer(call, "the address of the message", message)))
        return msv_mpi_leave(call);
    match *found = kind & MATCHES ? take_match() : NULL;
    msv_status result = {0};
    msv_call probing;
    *flag = false;
    if (msv_call_enter(&probing, call->comm, call->name, msv_mpi_site(call))) {
        *flag = msv_message_probe(&probing, in.peer, in.tag, kind & WAITS, &result);
        if (*flag && found)
            msv_transfer_retag(call->comm, result.source, result.tag, found->private_tag);
        msv_call_end(&probing);
    }
    if (*flag && status != MPI_STATUS_IGNORE)
        msv_mpi_write_status(status, &result);
    if (found && *flag) {
        found->source = result.source;
        found->tag = result.tag;
        found->token = msv_token_take(call);
    }
    if (found)
        *message = *flag ? found->handle : MPI_MESSAGE_NULL;
    if (found && !*flag)
        give_match(found);
    return msv_mpi_leave(call);
}

MSV_ENTRY(Probe, (int from, int tag, MPI_Comm comm, MPI_Status *status), (from, tag, comm, status),
          probe(&call, WAITS, from, tag, comm, &(int){0}, NULL, status))
MSV_ENTRY(Iprobe, (int from, int tag, MPI_Comm comm, int *flag, MPI_Status *status),
          (from, tag, comm, flag, status), probe(&call, 0, from, tag, comm, flag, NULL, status))
MSV_ENTRY(Mprobe, (int from, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status),
          (from, tag, comm, message, status),
          probe(&call, WAITS | MATCHES, from, tag, comm, &(int){0}, message, status))
MSV_ENTRY(Improbe, (int from, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status),
          (from, tag, comm, flag, message, status),
          probe(&call, MATCHES, from, tag, comm, flag, message, status))

/* ---- Receiving ---- */

/* `ending` is a status, or the request of a call that only `starts`. */
static int receive(msv_mpi_call *call, msv_mpi_data data, MPI_Message *message, void *ending, bool starts) {
    msv_tables_lock();
    match *found = message ? msv_table_find(&msv_drop_in.matches, MSV_KEY_OF(*message)) : NULL;
    msv_tables_unlock();
    if (!found)
        return MSV_PASS_ON;
    msv_token *token = found->token;
    if (!token) {
        (void)msv_mpi_fail(call, MPI_ERR_REQUEST, "the message has been received already");
        return msv_mpi_leave(call);
    }
    call->served = token->served;
    call->comm = token->served->whole;
    msv_buffer buffer;
    if (!msv_mpi_buffer(call, MSV_USE_DESTINATION, data, 1, &buffer) ||
        !(starts ? msv_mpi_check_request(call, ending) : msv_mpi_check_status(call, ending)))
        return msv_mpi_leave(call);
    msv_token_load(token, call,
                   msv_message_launch(call->comm, call->name, msv_mpi_site(call), MSV_NO_SIDE,
                                      (msv_side){&buffer, found->source, found->private_tag}, false),
                   msv_bytes_in(&buffer), false);
    token->matched_tag = found->tag;
    give_match(found);
    *message = MPI_MESSAGE_NULL;
    MPI_Request handle = token->handle;
    if (!starts)
        return msv_mpi_wait(call, token, &handle, ending);
    *(MPI_Request *)ending = handle;
    return msv_mpi_leave(call);
}

#define RECEIVE(name, COUNT, DISPL, Ending, starts)                                                     \
    MSV_ENTRY(name, (void *base, COUNT count, MPI_Datatype type, MPI_Message *message, Ending *ending), \
              (base, count, type, message, ending),                                                     \
              receive(&call, (msv_mpi_data){base, count, type}, message, ending, starts))

MSV_EACH_WIDTH(RECEIVE, Mrecv, MPI_Status, false)
MSV_EACH_WIDTH(RECEIVE, Imrecv, MPI_Request, true)
