/* The public calls that ask about a communicator, or make one from another. */
#include "ops/comm/life.h"

#include <stdio.h>

static bool is_usable(const msv_comm *comm, const char *name, msv_site site) {
    msv_call call;
    return (comm && !comm->closed) || msv_call_enter(&call, msv_unconst(comm), name, site);
}

int msv_rank_at(const msv_comm *comm, msv_site site) {
    return is_usable(comm, "msv_rank", site) ? comm->rank : 0;
}

int msv_size_at(const msv_comm *comm, msv_site site) {
    return is_usable(comm, "msv_size", site) ? comm->size : 0;
}

const char *msv_transport(const msv_comm *comm) {
    if (!comm || comm->size == 1)
        return "self";
    if (!comm->spans)
        return "node";
    return comm->group.size > 1 ? "node+mpi" : "mpi";
}

static msv_errors *lock_errors(const msv_comm *comm) {
    if (comm)
        msv_context_lock(comm->context);
    return msv_errors_of(comm);
}

static void unlock_errors(const msv_comm *comm) {
    if (comm)
        msv_context_unlock(comm->context);
}

void msv_on_error(msv_comm *comm, msv_error_mode mode) {
    lock_errors(comm)->mode = mode;
    if (comm)
        msv_comm_set_mode(comm, mode);
    unlock_errors(comm);
}

msv_code msv_error_code(const msv_comm *comm) {
    const msv_code code = lock_errors(comm)->code;
    unlock_errors(comm);
    return code;
}

const char *msv_error_text(const msv_comm *comm) {
    return msv_errors_of(comm)->text;
}

void msv_error_clear(msv_comm *comm) {
    msv_errors *errors = lock_errors(comm);
    errors->code = MSV_OK;
    errors->text[0] = '\0';
    unlock_errors(comm);
}

/* A handshake comes first because MPI's calls block, and would keep this rank's requests from advancing. */
static msv_comm *derive(msv_call *call, bool whole, int colour, int key, const char *name) {
    const msv_comm *parent = call->comm;
    msv_call_mix(call, whole);
    if (!msv_synchronize(call))
        return NULL;
    char numbered[MSV_NAME_BYTES];
    (void)snprintf(numbered, sizeof numbered, "%.32s/%d", parent->name, colour);
    if (whole)
        (void)snprintf(numbered, sizeof numbered, "%.32s/copy", parent->name);
    msv_comm_seed seed = {.context = parent->context,
                          .host = parent->host,
                          .settings = &parent->settings,
                          .name = name ? name : numbered,
                          .mode = parent->errors.mode,
                          .from_init = parent->from_init};
    msv_comms_reap(parent->context);
    msv_context_unlock(parent->context);
    const msv_net_result result =
        whole ? msv_net_dup(&parent->net, &seed.net) : msv_net_split(&parent->net, colour, key, &seed.net);
    msv_code problem = MSV_ERR_MEMORY;
    msv_comm *comm = result == MSV_NET_MADE ? msv_comm_make(&seed, &problem) : NULL;
    msv_context_lock(parent->context);
    if (!comm && result != MSV_NET_LEFT_OUT)
        msv_call_fail(call, problem, "%s", msv_comm_problem(problem));
    return comm;
}

msv_comm *msv_split_step(msv_call *call, int colour, int key, const char *name) {
    return derive(call, false, colour, key, name);
}

static msv_comm *derive_public(msv_comm *parent, const char *name, bool whole, int colour,
                               const msv_comm_options *options, msv_site site) {
    msv_call call;
    if (!msv_call_enter(&call, parent, name, MSV_SITE(options, site)))
        return NULL;
    if (colour < 0 && colour != MSV_NOBODY)
        msv_call_fail(&call, MSV_ERR_ARGUMENT, "colour %d is out of range: give 0 or more, or MSV_NOBODY",
                      colour);
    msv_call_mix_text(&call, name);
    msv_comm *comm = derive(&call, whole, colour, options ? options->key : 0, options ? options->name : NULL);
    msv_call_end(&call);
    return comm;
}

msv_comm *msv_split_at(msv_comm *comm, int colour, const msv_comm_options *options, msv_site site) {
    return derive_public(comm, "msv_split", false, colour, options, site);
}

msv_comm *msv_split_node_at(msv_comm *comm, const msv_comm_options *options, msv_site site) {
    return derive_public(comm, "msv_split_node", false, comm ? comm->node_first : 0, options, site);
}

msv_comm *msv_dup_at(msv_comm *comm, const msv_comm_options *options, msv_site site) {
    return derive_public(comm, "msv_dup", true, 0, options, site);
}
