/* MPI communicators, and the exchanges that set a Missive communicator up. */
#include "base/host/crowding.h"
#include "transport/mpi/handle.h"

#include <sched.h>

static MPI_Errhandler return_errors(MPI_Comm comm) {
    MPI_Errhandler before = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(comm, &before);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return before;
}

static void restore_errors(MPI_Comm comm, MPI_Errhandler before) {
    MPI_Comm_set_errhandler(comm, before);
    MPI_Errhandler_free(&before);
}

static msv_net_result derive(MPI_Comm parent, bool whole, int colour, int key, msv_net *net) {
    MPI_Comm own = MPI_COMM_NULL;
    MPI_Errhandler before = return_errors(parent);
    const int result = whole ? MPI_Comm_dup(parent, &own) : MPI_Comm_split(parent, colour, key, &own);
    restore_errors(parent, before);
    if (result != MPI_SUCCESS || own == MPI_COMM_NULL)
        return result == MPI_SUCCESS ? MSV_NET_LEFT_OUT : MSV_NET_EXHAUSTED;
    MPI_Comm_set_errhandler(own, MPI_ERRORS_ARE_FATAL);
    *net = (msv_net){.owns_given = true, .is_shared = true};
    memcpy(&net->own, &own, sizeof(MPI_Comm));
    net->given = net->own;
    const int *max_tag = NULL;
    int is_known = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&max_tag, &is_known);
    net->max_tag = is_known ? *max_tag : 0;
    MPI_Comm_rank(own, &net->rank);
    MPI_Comm_size(own, &net->size);
    return MSV_NET_MADE;
}

const char *msv_net_refusal(MPI_Comm comm) {
    if (comm == MPI_COMM_NULL)
        return "MPI_COMM_NULL";
    int is_inter = 0;
    MPI_Comm_test_inter(comm, &is_inter);
    return is_inter ? "an intercommunicator" : NULL;
}

msv_net_result msv_net_wrap(MPI_Comm comm, msv_net *net) {
    const msv_net_result result = derive(comm, true, 0, 0, net);
    memcpy(&net->given, &comm, sizeof(MPI_Comm));
    net->owns_given = net->is_shared = false;
    return result;
}

msv_net_result msv_net_world(msv_net *net) {
    return msv_net_wrap(MPI_COMM_WORLD, net);
}

msv_net_result msv_net_dup(const msv_net *parent, msv_net *net) {
    return derive(msv_comm_handle(&parent->own), true, 0, 0, net);
}

msv_net_result msv_net_split(const msv_net *parent, int colour, int key, msv_net *net) {
    return derive(msv_comm_handle(&parent->own), false, colour < 0 ? MPI_UNDEFINED : colour, key, net);
}

bool msv_net_separate(msv_net *net, bool given) {
    MPI_Comm shared = msv_comm_handle(&net->own);
    MPI_Comm made = MPI_COMM_NULL;
    MPI_Group ranks = MPI_GROUP_NULL;
    MPI_Comm_group(shared, &ranks);
    MPI_Errhandler before = return_errors(shared);
    net->is_shared = MPI_Comm_create_group(shared, ranks, MSV_NET_SEPARATE, &made) != MPI_SUCCESS;
    restore_errors(shared, before);
    MPI_Group_free(&ranks);
    if (net->is_shared)
        return false;
    MPI_Comm_set_errhandler(made, MPI_ERRORS_ARE_FATAL);
    memcpy(given ? &net->given : &net->own, &made, sizeof(MPI_Comm));
    return true;
}

void msv_net_free_given(msv_net *net) {
    MPI_Comm given = msv_comm_handle(&net->given);
    if (net->owns_given)
        MPI_Comm_free(&given);
    net->owns_given = false;
}

void msv_net_free(msv_net *net) {
    MPI_Comm own = msv_comm_handle(&net->own);
    if (!net->is_shared)
        MPI_Comm_free(&own);
    msv_net_free_given(net);
}

bool msv_net_host(const msv_net *net, msv_host *found) {
    MPI_Comm own = msv_comm_handle(&net->own);
    MPI_Comm host = MPI_COMM_NULL;
    int host_rank = 0;
    int host_ranks = 0;
    MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN);
    const int result = MPI_Comm_split_type(own, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_set_errhandler(own, MPI_ERRORS_ARE_FATAL);
    if (result != MPI_SUCCESS)
        return false;
    MPI_Comm_set_errhandler(host, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(host, &host_rank);
    MPI_Comm_size(host, &host_ranks);

    struct {
        cpu_set_t cpus;
        int first_rank;
        int has_room; /* The ranks must agree, and one that sees room knows of CPUs that the others do not. */
    } mine = {.first_rank = host_rank == 0 ? net->rank : 0, .has_room = !msv_node_is_crowded(host_ranks)},
      all;
    if (sched_getaffinity(0, sizeof mine.cpus, &mine.cpus) != 0)
        memset(&mine.cpus, 0xff, sizeof mine.cpus);
    MPI_Allreduce(&mine, &all, (int)sizeof mine, MPI_BYTE, MPI_BOR, host);
    MPI_Comm_free(&host);
    *found = (msv_host){all.first_rank, host_ranks, !all.has_room || host_ranks > CPU_COUNT(&all.cpus)};
    return true;
}

void msv_net_allgather(const msv_net *net, const void *mine, void *all, size_t bytes) {
    MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, msv_comm_handle(&net->own));
}

uint32_t msv_net_allreduce_or(const msv_net *net, uint32_t flags) {
    uint32_t all = 0;
    MPI_Allreduce(&flags, &all, 1, MPI_UINT32_T, MPI_BOR, msv_comm_handle(&net->own));
    return all;
}
