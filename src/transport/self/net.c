/* A job of one rank, with no MPI. */
#include "transport/net.h"

#include <stdlib.h>

static msv_job_state state = MSV_JOB_NOT_STARTED;
static msv_threads thread_level;
static void (*stop_callback)(void);

msv_job_state msv_net_state(void) {
    return state;
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI's form of this may change them
void msv_net_start(int *argc, char ***argv, msv_threads threads) {
    (void)argc, (void)argv;
    thread_level = threads;
    state = MSV_JOB_RUNNING;
}

int msv_net_stop(void) {
    if (stop_callback)
        stop_callback();
    state = MSV_JOB_OVER;
    return 0;
}

msv_job msv_net_job(void) {
    return (msv_job){.rank = 0, .size = 1, .threads = thread_level};
}

void msv_net_abort(int status) {
    (void)status;
}

void msv_net_on_stop(void (*callback)(void)) {
    stop_callback = callback;
}

const char *msv_net_name(void) {
    return "no MPI";
}

msv_net_result msv_net_world(msv_net *net) {
    *net = (msv_net){.size = 1};
    return MSV_NET_MADE;
}

msv_net_result msv_net_dup(const msv_net *parent, msv_net *net) {
    *net = *parent;
    return MSV_NET_MADE;
}

msv_net_result msv_net_split(const msv_net *parent, int colour, int key, msv_net *net) {
    (void)key;
    return colour < 0 ? MSV_NET_LEFT_OUT : msv_net_dup(parent, net);
}

bool msv_net_separate(msv_net *net, bool given) {
    (void)net, (void)given;
    return true;
}

void msv_net_free_given(msv_net *net) {
    (void)net;
}

void msv_net_free(msv_net *net) {
    (void)net;
}

bool msv_net_host(const msv_net *net, msv_host *found) {
    *found = (msv_host){.ranks = net->size};
    return true;
}

void msv_net_allgather(const msv_net *net, const void *mine, void *all, size_t bytes) {
    (void)net;
    memcpy(all, mine, bytes);
}

uint32_t msv_net_allreduce_or(const msv_net *net, uint32_t flags) {
    (void)net;
    return flags;
}

void msv_net_poke(const msv_net *net) {
    (void)net;
}

bool msv_net_has_inline_path(void) {
    return false;
}

bool msv_net_has_arrived(msv_net_request *request, msv_net_arrival *arrival) {
    *arrival = (msv_net_arrival){0};
    return msv_net_test(request);
}

size_t msv_net_long_run(void) {
    return SIZE_MAX;
}

/* The rest serves ranks on other nodes. One rank has no such peer, so reaching it is a fault in Missive. */

void msv_net_send(const msv_net *net, int peer, int tag, const void *data, size_t bytes,
                  msv_net_request *request) {
    (void)net, (void)peer, (void)tag, (void)data, (void)bytes, (void)request;
    abort();
}

void msv_net_send_synchronously(const msv_net *net, int peer, int tag, const void *data, size_t bytes,
                                msv_net_request *request) {
    msv_net_send(net, peer, tag, data, bytes, request);
}

void msv_net_receive(const msv_net *net, int peer, int tag, void *data, size_t capacity,
                     msv_net_request *request) {
    msv_net_send(net, peer, tag, data, capacity, request);
}

void msv_net_receive_again(const msv_net *net, int peer, int tag, void *data, size_t capacity,
                           msv_net_persistent *persistent) {
    msv_net_receive(net, peer, tag, data, capacity, &persistent->request);
}

void msv_net_persistent_free(msv_net_persistent *persistent) {
    (void)msv_net_cancel(&persistent->request, NULL);
}

void msv_net_move_runs(const msv_net *net, int peer, int tag, bool sends, char *base,
                       const msv_even_runs *runs, msv_net_request *request) {
    (void)sends;
    msv_net_receive(net, peer, tag, base, runs->bytes, request);
}

bool msv_net_test(msv_net_request *request) {
    (void)request;
    abort();
}

bool msv_net_cancel(msv_net_request *request, msv_net_arrival *arrival) {
    (void)arrival;
    return msv_net_done(request);
}

void msv_net_collect(const msv_net *net, const msv_net_collective *collective, msv_net_task *task) {
    (void)net, (void)collective, (void)task;
    abort();
}

bool msv_net_collected(msv_net_task *task) {
    return msv_net_done(&task->request);
}
