#include "threads/team.h"

#include "ops/comm/life.h"
#include "support/workload.h"
#include "support/wrap.h"

#include <stdlib.h>

WRAP(msv_net_dup);
WRAP(msv_net_split);
WRAP(msv_net_allgather);
WRAP(msv_net_allreduce_or);

enum { MOST_GROUPS = 16 * MSV_SLOTS };

/* What stands for an MPI communicator. Groups last until the job is over, since counting their users would
 * order the threads and could hide a race. */
typedef struct group {
    pthread_barrier_t barrier;
    const void *offers[MSV_NODE_RANKS];
} group;

static group groups[MOST_GROUPS];
static atomic_size_t group_count;

static group *new_group(int size) {
    const size_t index = atomic_fetch_add_explicit(&group_count, 1, memory_order_relaxed);
    require(index < MOST_GROUPS && size <= MSV_NODE_RANKS);
    require(pthread_barrier_init(&groups[index].barrier, NULL, (unsigned)size) == 0);
    return &groups[index];
}

void wrapped_msv_net_allgather(const msv_net *net, const void *mine, void *all, size_t bytes) {
    group *ranks = net->own.bits;
    ranks->offers[net->rank] = mine;
    (void)pthread_barrier_wait(&ranks->barrier);
    for (int rank = 0; rank < net->size; rank++)
        memcpy((char *)all + (size_t)rank * bytes, ranks->offers[rank], bytes);
    (void)pthread_barrier_wait(&ranks->barrier);
}

uint32_t wrapped_msv_net_allreduce_or(const msv_net *net, uint32_t flags) {
    uint32_t all[MSV_NODE_RANKS];
    wrapped_msv_net_allgather(net, &flags, all, sizeof flags);
    uint32_t any = 0;
    for (int rank = 0; rank < net->size; rank++)
        any |= all[rank];
    return any;
}

msv_net_result wrapped_msv_net_split(const msv_net *parent, int colour, int key, msv_net *net) {
    struct {
        int colour, key;
    } mine = {colour, key}, all[MSV_NODE_RANKS];
    wrapped_msv_net_allgather(parent, &mine, all, sizeof mine);
    *net = (msv_net){0};
    int maker = 0;
    for (int rank = 0; rank < parent->size; rank++)
        if (all[rank].colour == colour) {
            maker = rank;
            net->size++;
            net->rank += all[rank].key < key || (all[rank].key == key && rank < parent->rank);
        }
    void *made = colour >= 0 && maker == parent->rank ? new_group(net->size) : NULL;
    void *all_made[MSV_NODE_RANKS] = {0};
    wrapped_msv_net_allgather(parent, (const void *)&made, (void *)all_made, sizeof made);
    net->own.bits = all_made[maker];
    return colour < 0 ? MSV_NET_LEFT_OUT : MSV_NET_MADE;
}

msv_net_result wrapped_msv_net_dup(const msv_net *parent, msv_net *net) {
    return wrapped_msv_net_split(parent, 0, 0, net);
}

typedef struct member {
    pthread_t thread;
    msv_context context;
    msv_net net;
    void (*program)(msv_comm *world);
} member;

static void *run_rank(void *argument) {
    member *self = argument;
    const int ranks = self->net.size;
    self->context.lock.owner = msv_thread_id();
    /* Two ranks spin, and more yield, so that both ways of waiting run on any machine. */
    const msv_comm_seed seed = {.context = &self->context,
                                .net = self->net,
                                .host = {.ranks = ranks, .crowded = ranks > 2},
                                .settings = &self->context.settings,
                                .name = "world"};
    msv_code problem = MSV_OK;
    msv_comm *world = msv_comm_make(&seed, &problem);
    require(world);
    require_transport(world, "node");
    self->program(world);
    require(msv_comm_free(world).error == MSV_OK);
    msv_comms_close(&self->context, MSV_CLOSE_ALL, "msv_finalize", MSV_HERE);
    return NULL;
}

void team_run(team_plan plan) {
    msv_settings settings;
    char problem[MSV_ERROR_TEXT];
    require_no_problem(msv_settings_read(&settings, problem, sizeof problem) ? NULL : problem);
    member *members = calloc((size_t)plan.ranks, sizeof *members);
    require(members);
    group *world = new_group(plan.ranks);
    for (int rank = 0; rank < plan.ranks; rank++) {
        member *one = &members[rank];
        msv_context_init(&one->context, (msv_job){rank, plan.ranks, plan.threads}, &settings);
        one->net = (msv_net){.own = {world}, .rank = rank, .size = plan.ranks};
        one->program = plan.program;
        require(pthread_create(&one->thread, NULL, run_rank, one) == 0);
    }
    for (int rank = 0; rank < plan.ranks; rank++)
        require(pthread_join(members[rank].thread, NULL) == 0);
    /* Threads share one mapping of each arena, so none may go before all have finished. */
    for (int rank = 0; rank < plan.ranks; rank++)
        msv_context_release(&members[rank].context);
    free(members);
    while (group_count)
        (void)pthread_barrier_destroy(&groups[--group_count].barrier);
}
