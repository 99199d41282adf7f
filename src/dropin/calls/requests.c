/* Starting, cancelling and freeing requests. */
#include "dropin/calls/messages.h"
#include "dropin/calls/waits.h"

static msv_token *enter(msv_mpi_call *call, MPI_Request *handle) {
    msv_token *token = msv_mpi_token_of(call, handle);
    call->served = token ? token->served : NULL;
    call->comm = token ? token->served->whole : NULL;
    return token;
}

static int start(msv_mpi_call *call, MPI_Request *handle) {
    msv_token *token = enter(call, handle);
    if (!token)
        return MSV_PASS_ON;
    if (token->state == MSV_TOKEN_ACTIVE)
        (void)msv_mpi_fail(call, MPI_ERR_REQUEST, "the request is %s",
                           token->persistent ? "active already" : "not persistent");
    else if (msv_mpi_start_message(call, token, token->persistent))
        token->state = MSV_TOKEN_ACTIVE;
    return msv_mpi_leave(call);
}

static int start_all(msv_mpi_call *call, int count, MPI_Request *handles) {
    int first = 0;
    while (handles && first < count && !msv_mpi_token_of(call, &handles[first]))
        first++;
    if (!handles || first >= count)
        return MSV_PASS_ON;
    int error = MPI_SUCCESS;
    for (int i = 0; i < count && !error; i++) {
        error = start(call, &handles[i]);
        error = error == MSV_PASS_ON ? MSV_NEXT(Start)(&handles[i]) : error;
    }
    return error;
}

static bool check_message(msv_mpi_call *call, const msv_token *token) {
    return token->state != MSV_TOKEN_ACTIVE || !token->is_collective ||
           msv_mpi_fail(call, MPI_ERR_REQUEST,
                        "the request of a collective can only be waited for or tested");
}

/* A send goes on, as MPI allows. */
static int cancel(msv_mpi_call *call, MPI_Request *handle) {
    const msv_token *token = enter(call, handle);
    if (!token)
        return MSV_PASS_ON;
    msv_call inside;
    if (check_message(call, token) && token->state == MSV_TOKEN_ACTIVE &&
        msv_call_enter(&inside, call->comm, call->name, msv_mpi_site(call))) {
        /* A message that has arrived is received. */
        msv_take_in(&inside, 0);
        if (token->request && token->request->pending)
            (void)token->request->kind->cancel(token->request);
        msv_call_end(&inside);
    }
    return msv_mpi_leave(call);
}

static int free_request(msv_mpi_call *call, MPI_Request *handle) {
    msv_token *token = enter(call, handle);
    if (!token)
        return MSV_PASS_ON;
    if (token->persistent) {
        msv_datatype_drop(token->persistent->data.type);
        msv_free(token->persistent);
        token->persistent = NULL;
    }
    if (token->state == MSV_TOKEN_ACTIVE && token->is_collective)
        msv_mpi_warn(call->comm, call->name, msv_mpi_site(call), MSV_ERR_STATE,
                     "the request of a collective may not be freed");
    *handle = MPI_REQUEST_NULL;
    if (token->state == MSV_TOKEN_ACTIVE)
        msv_token_orphan(token);
    else
        msv_token_give(token);
    return MPI_SUCCESS;
}

MSV_ENTRY(Start, (MPI_Request * request), (request), start(&call, request))
MSV_ENTRY(Startall, (int count, MPI_Request requests[]), (count, requests), start_all(&call, count, requests))
MSV_ENTRY(Cancel, (MPI_Request * request), (request), cancel(&call, request))
MSV_ENTRY(Request_free, (MPI_Request * request), (request), free_request(&call, request))
