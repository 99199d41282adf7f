/* Messages through MPI. */
#include "transport/mpi/handle.h"

void msv_net_send(const msv_net *net, int peer, msv_net_tag tag, const void *data, size_t bytes,
                  msv_net_request *request) {
    MPI_Isend(data, (int)bytes, MPI_BYTE, peer, (int)tag, msv_comm_handle(&net->own),
              msv_request_handle(request));
    request->active = true;
}

void msv_net_receive(const msv_net *net, int peer, msv_net_tag tag, void *data, size_t capacity,
                     msv_net_request *request) {
    MPI_Irecv(data, (int)capacity, MPI_BYTE, peer == MSV_ANY ? MPI_ANY_SOURCE : peer, (int)tag,
              msv_comm_handle(&net->own), msv_request_handle(request));
    request->active = true;
}

bool msv_net_test(msv_net_request *request) {
    int done = 0;
    MPI_Test(msv_request_handle(request), &done, MPI_STATUS_IGNORE);
    request->active = !done;
    return done;
}

void msv_net_cancel(msv_net_request *request) {
    if (!request->active)
        return;
    MPI_Cancel(msv_request_handle(request));
    while (!msv_net_test(request)) {
    }
}

/* A probe that matches, or one on a communicator of one rank, makes no progress in MPICH. */
void msv_net_poke(const msv_net *net) {
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, MSV_NET_UNUSED, msv_comm_handle(&net->own), &found, MPI_STATUS_IGNORE);
}
