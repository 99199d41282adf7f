/* MPI's handles, as the rest of the library keeps them. */
#ifndef MSV_TRANSPORT_MPI_HANDLE_H
#define MSV_TRANSPORT_MPI_HANDLE_H

#include "transport/net.h"

#include <mpi.h>
#include <string.h>

_Static_assert(sizeof(MPI_Comm) <= sizeof(msv_net_handle) && sizeof(MPI_Request) <= sizeof(msv_net_handle),
               "a handle must fit");

static inline MPI_Comm msv_comm_handle(const msv_net_handle *handle) {
    MPI_Comm comm;
    memcpy(&comm, handle, sizeof(MPI_Comm));
    return comm;
}

static inline MPI_Request *msv_request_handle(msv_net_request *request) {
    return (MPI_Request *)(void *)&request->handle;
}

/* Why `comm` cannot be wrapped, or NULL. */
const char *msv_net_refusal(MPI_Comm comm);
msv_net_result msv_net_wrap(MPI_Comm comm, msv_net *net);

#endif
