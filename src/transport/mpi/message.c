/* Messages through MPI. */
#include "transport/mpi/handle.h"

void msv_net_send(const msv_net *net, int peer, int tag, const void *data, size_t bytes,
                  msv_net_request *request) {
    MPI_Isend(data, (int)bytes, MPI_BYTE, peer, tag, msv_comm_handle(&net->own), msv_request_handle(request));
    request->active = true;
}

void msv_net_send_synchronously(const msv_net *net, int peer, int tag, const void *data, size_t bytes,
                                msv_net_request *request) {
    MPI_Issend(data, (int)bytes, MPI_BYTE, peer, tag, msv_comm_handle(&net->own),
               msv_request_handle(request));
    request->active = true;
}

void msv_net_receive(const msv_net *net, int peer, int tag, void *data, size_t capacity,
                     msv_net_request *request) {
    MPI_Irecv(data, (int)capacity, MPI_BYTE, peer == MSV_ANY ? MPI_ANY_SOURCE : peer, tag,
              msv_comm_handle(&net->own), msv_request_handle(request));
    request->active = true;
}

void msv_net_receive_again(const msv_net *net, int peer, int tag, void *data, size_t capacity,
                           msv_net_persistent *persistent) {
    MPI_Request *handle = msv_request_handle(&persistent->request);
    if (!persistent->is_made)
        MPI_Recv_init(data, (int)capacity, MPI_BYTE, peer == MSV_ANY ? MPI_ANY_SOURCE : peer, tag,
                      msv_comm_handle(&net->own), handle);
    MPI_Start(handle);
    persistent->is_made = persistent->request.active = true;
}

void msv_net_persistent_free(msv_net_persistent *persistent) {
    if (persistent->is_made)
        MPI_Request_free(msv_request_handle(&persistent->request));
    persistent->is_made = false;
}

bool msv_net_has_inline_path(void) {
#ifdef OPEN_MPI
    return true;
#else
    return false;
#endif
}

static msv_net_arrival arrival_of(const MPI_Status *status) {
    int bytes = 0;
    if (msv_net_has_inline_path())
        MPI_Get_count(status, MPI_BYTE, &bytes);
    return (msv_net_arrival){status->MPI_SOURCE, (size_t)bytes};
}

bool msv_net_has_arrived(msv_net_request *request, msv_net_arrival *arrival) {
    int done = 0;
    MPI_Status status;
    MPI_Test(msv_request_handle(request), &done, &status);
    request->active = !done;
    if (done)
        *arrival = arrival_of(&status);
    return done;
}

/* MPICH's datatypes lose to packing at every length when the cores are far apart. */
size_t msv_net_long_run(void) {
#ifdef OPEN_MPI
    return 128;
#else
    return SIZE_MAX;
#endif
}

void msv_net_move_runs(const msv_net *net, int peer, int tag, bool sends, char *base,
                       const msv_even_runs *runs, msv_net_request *request) {
    MPI_Comm comm = msv_comm_handle(&net->own);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_hvector((int)runs->count, (int)runs->bytes, runs->stride, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    if (sends)
        MPI_Issend(base + runs->first, 1, type, peer, tag, comm, msv_request_handle(request));
    else
        MPI_Irecv(base + runs->first, 1, type, peer, tag, comm, msv_request_handle(request));
    MPI_Type_free(&type);
    request->active = true;
}

bool msv_net_test(msv_net_request *request) {
    int done = 0;
    MPI_Test(msv_request_handle(request), &done, MPI_STATUS_IGNORE);
    request->active = !done;
    return done;
}

bool msv_net_cancel(msv_net_request *request, msv_net_arrival *arrival) {
    int cancelled = true;
    if (request->active) {
        MPI_Status status;
        MPI_Cancel(msv_request_handle(request));
        MPI_Wait(msv_request_handle(request), &status);
        MPI_Test_cancelled(&status, &cancelled);
        if (!cancelled && arrival)
            *arrival = arrival_of(&status);
    }
    request->active = false;
    return cancelled;
}

/* A probe that matches, or one on a communicator of one rank, makes no progress in MPICH. */
void msv_net_poke(const msv_net *net) {
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, MSV_NET_UNUSED, msv_comm_handle(&net->own), &found, MPI_STATUS_IGNORE);
}
