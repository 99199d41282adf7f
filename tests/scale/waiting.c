/* In SMPI a polling rank must sleep between tests, or time stands still. Short sleeps take hours to simulate
 * and long ones are added to every message. So a rank that has polled in vain is put to sleep until one of
 * its MPI requests is done, just as a rank in raw MPI_Waitany is. */
#include "waiting.h"

#include "support/wrap.h"
#include "transport/mpi/handle.h"

#include <stdlib.h>

/* SimGrid's. This file is also compiled where its headers are missing. */
void sg_actor_yield(void);

WRAP(msv_net_send);
WRAP(msv_net_send_synchronously);
WRAP(msv_net_receive);
WRAP(msv_net_receive_again);
WRAP(msv_net_test);
WRAP(msv_net_has_arrived);
WRAP(msv_net_cancel);
WRAP(msv_net_poke);

/* PATIENCE is more tests of one request than a wait makes between two polls of everything. */
enum { MAX_ACTIVE = 8192, PATIENCE = 80, FAILURES_OF_A_WAIT = 4 };

static msv_net_request *active[MAX_ACTIVE];
static int failed_tests[MAX_ACTIVE];
static int active_count;

static bool is_waiting;
/* Once it is done, the rank must take it and post the next, or a sender could wait for ever. */
static msv_net_request *packet_receive;
static int packet_source;

double blocks_run;

void count_block(void) __asm__("__sanitizer_cov_trace_pc");
void count_block(void) {
    if (!is_waiting)
        blocks_run++;
}

static void restart_patience(void) {
    is_waiting = false;
    memset(failed_tests, 0, (size_t)active_count * sizeof *failed_tests);
}

static void remember(msv_net_request *request) {
    if (active_count == MAX_ACTIVE)
        msv_abort(EXIT_FAILURE, "a rank has more than %d MPI requests", MAX_ACTIVE);
    active[active_count++] = request;
    restart_patience();
}

static int index_of(const msv_net_request *request) {
    for (int i = 0; i < active_count; i++)
        if (active[i] == request)
            return i;
    msv_abort(EXIT_FAILURE, "a request is tested that is no send or receive under way");
}

static void forget(int index) {
    packet_receive = packet_receive == active[index] ? NULL : packet_receive;
    active[index] = active[--active_count];
    restart_patience();
}

static void sleep_until_one_is_done(void) {
    MPI_Request handles[MAX_ACTIVE];
    for (int i = 0; i < active_count; i++)
        handles[i] = *msv_request_handle(active[i]);
    int done = MPI_UNDEFINED;
    /* SimGrid 3.32 reads a dead object of its previous call here, unless that call had none. */
    sg_actor_yield();
    MPI_Status status;
    MPI_Waitany(active_count, handles, &done, &status);
    packet_source = active[done] == packet_receive ? status.MPI_SOURCE : packet_source;
    *msv_request_handle(active[done]) = MPI_REQUEST_NULL;
    restart_patience();
}

/* These are all eager, so SMPI copies them and returns. That spares the rank a waking for each. */
void wrapped_msv_net_send(const msv_net *net, int peer, int tag, const void *data, size_t bytes,
                          msv_net_request *request) {
    MPI_Send(data, (int)bytes, MPI_BYTE, peer, tag, msv_comm_handle(&net->own));
    *msv_request_handle(request) = MPI_REQUEST_NULL;
    request->active = true;
    remember(request);
}

void wrapped_msv_net_send_synchronously(const msv_net *net, int peer, int tag, const void *data, size_t bytes,
                                        msv_net_request *request) {
    real_msv_net_send_synchronously(net, peer, tag, data, bytes, request);
    remember(request);
}

void wrapped_msv_net_receive(const msv_net *net, int peer, int tag, void *data, size_t capacity,
                             msv_net_request *request) {
    real_msv_net_receive(net, peer, tag, data, capacity, request);
    packet_receive = tag == MSV_NET_PACKET ? request : packet_receive;
    remember(request);
}

/* A finished request is told by its null handle, which a persistent one never has. */
void wrapped_msv_net_receive_again(const msv_net *net, int peer, int tag, void *data, size_t capacity,
                                   msv_net_persistent *persistent) {
    wrapped_msv_net_receive(net, peer, tag, data, capacity, &persistent->request);
}

bool wrapped_msv_net_test(msv_net_request *request) {
    const int index = index_of(request);
    if (*msv_request_handle(request) == MPI_REQUEST_NULL) {
        forget(index);
        request->active = false;
        return true;
    }
    is_waiting |= ++failed_tests[index] == FAILURES_OF_A_WAIT;
    if (failed_tests[index] >= PATIENCE &&
        !(packet_receive && *msv_request_handle(packet_receive) == MPI_REQUEST_NULL))
        sleep_until_one_is_done();
    return false;
}

bool wrapped_msv_net_has_arrived(msv_net_request *request, msv_net_arrival *arrival) {
    *arrival = (msv_net_arrival){.source = packet_source};
    return wrapped_msv_net_test(request);
}

bool wrapped_msv_net_cancel(msv_net_request *request, msv_net_arrival *arrival) {
    if (request->active)
        forget(index_of(request));
    const bool has_come = request->active && *msv_request_handle(request) == MPI_REQUEST_NULL;
    request->active &= !has_come;
    if (has_come && arrival)
        *arrival = (msv_net_arrival){.source = packet_source};
    return real_msv_net_cancel(request, arrival) && !has_come;
}

/* The job has no MPI traffic of its own pending, and SMPI makes each probe sleep longer than the last. */
void wrapped_msv_net_poke(const msv_net *net) {
    (void)net;
}
