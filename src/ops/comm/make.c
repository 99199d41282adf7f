/* Setting a communicator up: who shares a node, and how each rank is reached. */
#include "ops/comm/life.h"
#include "ops/p2p/link.h"
#include "transport/node/handover.h"
#include "transport/node/obstacle.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { QUICK_POLLS = 512, MAX_TWINS = 64, MAX_LEADER_NETS = 64 };

/* What each rank tells all the others. */
typedef struct rank_info {
    msv_arena_address arena;
    int32_t host, job_rank, slot, concurrent, twins, leader_nets;
    msv_settings settings;
} rank_info;

typedef struct placement {
    uint64_t node;
    int rank;
} placement;

typedef struct workspace {
    rank_info *infos;
    placement *order; /* by node, then by rank */
    int *first_ranks;
    int nodes, largest_node;
    const placement *own_node;
    int own_node_size;
} workspace;

/* What every communicator needs. */
static bool allocate_node_parts(msv_comm *comm) {
    const size_t ranks = (size_t)comm->size;
    comm->members = msv_allocate_zeroed(ranks, sizeof *comm->members);
    for (size_t rank = 0; comm->members && rank < ranks; rank++) {
        comm->members[rank].slot = -1;
        msv_list_init(&comm->members[rank].unexpected);
    }
    comm->tables = msv_allocate(ranks * MSV_TABLES, sizeof *comm->tables);
    comm->closing = msv_allocate(1, sizeof *comm->closing);
    comm->group.locals = msv_allocate(msv_min_size(ranks, MSV_NODE_RANKS), sizeof *comm->group.locals);
    comm->group.own = msv_allocate_aligned(sizeof(msv_slot), MSV_LINE_PAIR);
    comm->own_payload = msv_allocate_aligned(MSV_WIDE_CAPACITY, MSV_LINE);
    comm->spare_payload = msv_allocate_aligned(MSV_WIDE_CAPACITY, MSV_LINE);
    return comm->members && comm->tables && comm->closing && comm->group.locals && comm->group.own &&
           comm->own_payload && comm->spare_payload;
}

static bool allocate_parts(msv_comm *comm, workspace *work) {
    const size_t ranks = (size_t)comm->size;
    work->infos = msv_allocate(ranks, sizeof *work->infos);
    work->order = msv_allocate(ranks, sizeof *work->order);
    work->first_ranks = msv_allocate(ranks, sizeof *work->first_ranks);
    /* Whether these are needed shows only after the ranks' last chance to say that they failed. */
    comm->leaders = msv_leaders_new(comm->size);
    comm->parts = msv_allocate_zeroed(ranks, sizeof *comm->parts);
    comm->spare_link = msv_allocate(1, sizeof(msv_link));
    comm->eager.inbox = msv_allocate_aligned(sizeof *comm->eager.inbox, MSV_LINE);
    return msv_outbox_open(&comm->outbox, &comm->net, &comm->context->pool) && allocate_node_parts(comm) &&
           comm->eager.inbox && work->infos && work->order && work->first_ranks && comm->leaders &&
           comm->parts && comm->spare_link;
}

void msv_comm_set_mode(msv_comm *comm, msv_error_mode mode) {
    comm->errors.mode = mode;
    comm->flags = (uint16_t)((comm->flags & ~MSV_RECORD_RETURNS) |
                             (mode == MSV_ERRORS_RETURN ? MSV_RECORD_RETURNS : 0));
    comm->runs_ahead = mode == MSV_ERRORS_ABORT && !comm->settings.check && comm->size > 1;
}

static void init(msv_comm *comm, const msv_comm_seed *seed) {
    *comm = (msv_comm){.rank = seed->net.rank,
                       .size = seed->net.size,
                       .context = seed->context,
                       .net = seed->net,
                       .host = seed->host,
                       .slot = -1,
                       .from_init = seed->from_init,
                       .allocated = !seed->storage};
    (void)snprintf(comm->name, sizeof comm->name, "%s", seed->name);
    msv_comm_set_mode(comm, seed->mode);
    msv_list *const lists[] = {&comm->collectives,     &comm->unexpected,    &comm->in_context,
                               &comm->in_eager_queues, &comm->in_collecting, &comm->orphans};
    for (size_t i = 0; i < MSV_LENGTH(lists); i++)
        msv_list_init(lists[i]);
}

static void take_slot(msv_comm *comm) {
    msv_context *context = comm->context;
    if (msv_context_make_arena(context))
        comm->slot = msv_slot_take(&context->arena);
    if (comm->slot >= 0)
        context->by_slot[comm->slot] = comm;
}

static void return_slot(msv_comm *comm) {
    if (comm->slot < 0)
        return;
    comm->context->by_slot[comm->slot] = NULL;
    msv_slot_return(&comm->context->arena, comm->slot);
    comm->slot = -1;
}

/* Ranks may have been started with different environments. Rank 0's counts, and anyone may insist on MPI,
 * on checks or on a profile. */
static void agree_on_settings(msv_comm *comm, const rank_info *infos) {
    comm->settings = infos[0].settings;
    for (int rank = 0; rank < comm->size; rank++) {
        comm->settings.transport |= infos[rank].settings.transport;
        comm->settings.check |= infos[rank].settings.check;
        comm->settings.profile |= infos[rank].settings.profile;
        comm->polls_always |= infos[rank].concurrent != 0;
        comm->members[rank].job_rank = infos[rank].job_rank;
    }
    comm->settings.profile &= comm->context->profile != NULL;
    const uint32_t first = comm->group.round = comm->settings.first_sequence;
    comm->next_tag = first ? MSV_TAG_LAST + (int)(~first % 1024) : MSV_TAG_FIRST;
}

static int by_placement(const void *a, const void *b) {
    const placement *first = a;
    const placement *second = b;
    if (first->node != second->node)
        return first->node < second->node ? -1 : 1;
    return first->rank - second->rank;
}

static int ascending(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static uint64_t node_of(const msv_comm *comm, const rank_info *rank) {
    const uint32_t node_size = comm->settings.node_size;
    return (uint64_t)rank->host << 32 | (node_size ? (uint32_t)rank->job_rank / node_size : 0);
}

static void find_nodes(msv_comm *comm, workspace *work) {
    placement *order = work->order;
    for (int rank = 0; rank < comm->size; rank++)
        order[rank] = (placement){node_of(comm, &work->infos[rank]), rank};
    const uint64_t own = order[comm->rank].node;
    qsort(order, (size_t)comm->size, sizeof *order, by_placement);
    comm->in_order = true;
    for (int i = 0, first = 0; i < comm->size; i++) {
        if (i == 0 || order[i].node != order[i - 1].node) {
            work->first_ranks[work->nodes++] = order[i].rank;
            first = i;
        } else if (order[i].rank != order[i - 1].rank + 1) {
            comm->in_order = false;
        }
        if (i - first == work->largest_node)
            work->largest_node++;
        if (order[i].node == own && work->own_node_size++ == 0) {
            work->own_node = &order[i];
            comm->node_first = order[i].rank;
        }
    }
    qsort(work->first_ranks, (size_t)work->nodes, sizeof *work->first_ranks, ascending);
}

/* `link` is NULL for this rank. */
static void seat_member(msv_comm *comm, int rank, int local, msv_link *link, int slot) {
    msv_shared *arena = link ? link->ring->peer : comm->context->arena.shared;
    comm->members[rank].link = link;
    comm->members[rank].ring = link ? link->ring : NULL;
    comm->members[rank].slot = slot;
    comm->group.locals[local] = (msv_local_rank){&arena->slots[slot], arena, rank};
}

/* Gives what keeps this rank from using shared memory with all the others on its node. */
static uint32_t open_node(msv_comm *comm, const workspace *work) {
    if (work->own_node_size == 1)
        return 0;
    if (work->own_node_size > MSV_NODE_RANKS)
        return MSV_OBSTACLE_RANKS;
    for (int local = 0; local < work->own_node_size; local++)
        if (work->infos[work->own_node[local].rank].slot < 0)
            return work->infos[work->own_node[local].rank].arena.identity ? MSV_OBSTACLE_SLOT
                                                                          : MSV_OBSTACLE_ARENA;
    msv_context *context = comm->context;
    for (int local = 0; local < work->own_node_size; local++) {
        const int rank = work->own_node[local].rank;
        const rank_info *peer = &work->infos[rank];
        msv_link *link =
            rank == comm->rank ? NULL : msv_link_on_node(context, &peer->arena, comm->group.round);
        if (!link && rank != comm->rank)
            return MSV_OBSTACLE_REACH;
        seat_member(comm, rank, local, link, peer->slot);
    }
    msv_slot_offer(&context->arena.shared->slots[comm->slot], comm->group.round, work->own_node_size);
    return 0;
}

static uint32_t open_nodes(msv_comm *comm, const workspace *work) {
    msv_context_lock(comm->context);
    const uint32_t obstacles = open_node(comm, work);
    msv_context_unlock(comm->context);
    return msv_net_allreduce_or(&comm->net, obstacles);
}

static void take_arenas(msv_comm *comm, const workspace *work, int listener) {
    uint64_t identity = 0;
    for (int descriptor; (descriptor = msv_handover_take(listener, &identity)) >= 0; (void)close(descriptor))
        for (int local = 0; local < work->own_node_size; local++) {
            msv_arena_address peer = work->infos[work->own_node[local].rank].arena;
            if (peer.identity != identity)
                continue;
            peer.pid = MSV_HANDED_OVER;
            peer.descriptor = descriptor;
            msv_context_lock(comm->context);
            (void)msv_link_on_node(comm->context, &peer, comm->group.round);
            msv_context_unlock(comm->context);
        }
}

/* Each rank gives its arena to one peer at a time, since the kernel limits the descriptors that are under
 * way. The exchanges between the steps spare the ranks any wait on a socket. Says whether all were given. */
static bool hand_arenas_over(msv_comm *comm, const workspace *work) {
    const msv_arena *arena = &comm->context->arena;
    const int locals = work->own_node_size;
    int me = 0;
    while (me < locals && work->own_node[me].rank != comm->rank)
        me++;
    const int listener = locals > 1 ? msv_handover_listen(arena->address.identity, comm->slot) : -1;
    bool has_failed = msv_net_allreduce_or(&comm->net, locals > 1 && listener < 0);
    for (int shift = 1; shift < work->largest_node && !has_failed; shift++) {
        const rank_info *peer =
            shift < locals ? &work->infos[work->own_node[(me + shift) % locals].rank] : NULL;
        has_failed = msv_net_allreduce_or(
            &comm->net, peer && !msv_handover_give(arena, peer->arena.identity, peer->slot));
        if (peer)
            take_arenas(comm, work, listener);
    }
    if (listener >= 0)
        (void)close(listener);
    return !has_failed;
}

static void form_node_group(msv_comm *comm, int locals) {
    msv_node_group *group = &comm->group;
    msv_free(group->own);
    group->arena = &comm->context->arena;
    group->size = locals;
    group->fan_in = (int)comm->settings.fan_in;
    for (int local = 0; local < locals; local++) {
        const int rank = group->locals[local].rank;
        if (rank == comm->rank)
            group->me = local;
        else if (!comm->members[rank].link->ring->in)
            msv_ring_connect(comm->members[rank].link->ring);
    }
    group->own = group->locals[group->me].slot;
}

static void form_group_of_one(msv_comm *comm) {
    if (comm->slot >= 0)
        msv_slot_offer(&comm->context->arena.shared->slots[comm->slot], 0, 0);
    return_slot(comm);
    for (int rank = 0; rank < comm->size; rank++) {
        comm->members[rank].link = NULL;
        comm->members[rank].ring = NULL;
        comm->members[rank].slot = -1;
    }
    msv_slot_offer(comm->group.own, comm->group.round, 1);
    comm->group.size = 1;
    comm->group.locals[0] = (msv_local_rank){comm->group.own, NULL, comm->rank};
}

static void close_remote_parts(msv_comm *comm) {
    msv_eager_pause(&comm->eager);
    msv_net_persistent_free(&comm->eager.arrival);
    msv_free(comm->eager.inbox);
    comm->eager.inbox = NULL;
    msv_outbox_close(&comm->outbox);
    msv_leaders_free(comm->leaders);
    comm->leaders = NULL;
}

static void open_for_calls(msv_comm *comm, const int *leader_ranks, int nodes, int largest_node) {
    msv_context *context = comm->context;
    comm->in_order |= nodes == 1;
    comm->takes_short_broadcasts = context->serves_mpi;
    msv_comm_set_mode(comm, comm->errors.mode);
    msv_handshake_plan(comm, leader_ranks, nodes, largest_node);
    if (!comm->spans)
        close_remote_parts(comm);
    context->yields |= context->settings.wait == MSV_WAIT_AUTO && comm->host.crowded;
    if (comm->group.size > 1 || (comm->spans && context->concurrent))
        msv_helper_start(context);
    /* Some MPIs spin in their blocking calls, which takes the core from the rank that is awaited. */
    if (context->concurrent || (comm->spans && comm->host.crowded))
        comm->flags |= MSV_RECORD_POLLS;
    const bool observed = comm->settings.check || comm->settings.profile;
    comm->plain_thread = observed || context->outlives_stop ? 0 : context->lock.owner;
    if (!context->poked && comm->size > 1)
        context->poked = &comm->net;
    comm->quick_polls = context->yields || observed ? 0 : QUICK_POLLS;
    msv_list_append(&context->comms, &comm->in_context);
}

static void settle(msv_comm *comm, workspace *work, bool shares_memory) {
    if (shares_memory && work->own_node_size > 1)
        form_node_group(comm, work->own_node_size);
    else
        form_group_of_one(comm);
    if (!shares_memory) {
        comm->in_order = true;
        work->largest_node = 1;
        for (work->nodes = 0; work->nodes < comm->size; work->nodes++)
            work->first_ranks[work->nodes] = work->nodes;
    }
    for (int node = 0; node < work->nodes; node++)
        comm->members[work->first_ranks[node]].node = node;
    for (int i = 1; shares_memory && i < comm->size; i++)
        if (work->order[i].node == work->order[i - 1].node)
            comm->members[work->order[i].rank].node = comm->members[work->order[i - 1].rank].node;
    open_for_calls(comm, work->first_ranks, work->nodes, work->largest_node);
}

/* Without it, large collectives are MPI's own among all ranks. */
static void connect_leaders(msv_comm *comm, const workspace *work) {
    bool is_wanted = comm->spans && work->largest_node > 1 && !comm->direct;
    for (int rank = 0; rank < comm->size; rank++)
        is_wanted &= work->infos[rank].leader_nets < MAX_LEADER_NETS;
    if (!is_wanted)
        return;
    const msv_net_result result = msv_net_split(&comm->net, comm->group.me ? -1 : 0, 0, &comm->leader_net);
    const bool are_all_made = !msv_net_allreduce_or(&comm->net, result == MSV_NET_EXHAUSTED);
    if (result == MSV_NET_MADE && !are_all_made)
        msv_net_free(&comm->leader_net);
    msv_context_lock(comm->context);
    comm->has_levels = are_all_made;
    comm->context->leader_nets += are_all_made && result == MSV_NET_MADE;
    msv_context_unlock(comm->context);
}

static void connect_ranks(msv_comm *comm, workspace *work, const msv_settings *settings) {
    msv_context *context = comm->context;
    rank_info mine;
    memset(&mine, 0, sizeof mine); /* Its padding is sent too. */
    msv_context_lock(context);
    if (comm->size > 1 && comm->host.ranks > 1 && settings->transport == MSV_SETTING_AUTO)
        take_slot(comm);
    mine.twins = context->twins;
    mine.leader_nets = context->leader_nets;
    mine.arena = context->arena.address;
    msv_context_unlock(context);
    mine.host = comm->host.id;
    mine.job_rank = context->job.rank;
    mine.slot = comm->slot;
    mine.concurrent = context->concurrent;
    mine.settings = *settings;
    msv_net_allgather(&comm->net, &mine, work->infos, sizeof mine);

    agree_on_settings(comm, work->infos);
    find_nodes(comm, work);
    const bool is_wanted = comm->settings.transport == MSV_SETTING_AUTO;
    uint32_t obstacles = is_wanted ? open_nodes(comm, work) : MSV_OBSTACLE_SETTING;
    if (obstacles == MSV_OBSTACLE_REACH && hand_arenas_over(comm, work))
        obstacles = open_nodes(comm, work);
    msv_context_lock(context);
    context->obstacles |= work->largest_node > 1 ? obstacles : 0;
    settle(comm, work, !obstacles);
    /* msv_to_mpi needs no other rank if its twin is made now. On a node, the program can have the only
     * handle. */
    comm->has_twin = comm->spans && comm->net.is_shared;
    for (int rank = 0; rank < comm->size; rank++)
        comm->has_twin &= work->infos[rank].twins < MAX_TWINS;
    context->twins += comm->has_twin;
    msv_context_unlock(context);
    if (comm->has_twin)
        (void)msv_net_separate(&comm->net, true);
    connect_leaders(comm, work);
}

msv_comm *msv_comm_make(const msv_comm_seed *seed, msv_code *problem) {
    msv_comm *comm = seed->storage ? seed->storage : msv_allocate(1, sizeof *comm);
    workspace work = {0};
    if (comm)
        init(comm, seed);
    const bool ready = comm && allocate_parts(comm, &work);
    const bool all_ready = !msv_net_allreduce_or(&seed->net, !ready || seed->failed) && ready;
    if (all_ready)
        connect_ranks(comm, &work, seed->settings);
    msv_free(work.infos);
    msv_free(work.order);
    msv_free(work.first_ranks);
    if (all_ready)
        return comm;

    *problem = ready ? MSV_ERR_PEER : MSV_ERR_MEMORY;
    msv_context_lock(seed->context);
    if (comm)
        msv_comm_dismantle(comm);
    msv_context_unlock(seed->context);
    if (!seed->storage)
        msv_free(comm);
    msv_net net = seed->net;
    msv_net_free(&net);
    return NULL;
}

msv_comm *msv_comm_offer(const msv_comm *whole, msv_net net, const char *name, msv_comm_seat *seat) {
    const msv_comm_seed seed = {.context = whole->context, .net = net, .host = whole->host, .name = name};
    *seat = (msv_comm_seat){whole->rank, -1};
    msv_comm *comm = msv_allocate(1, sizeof *comm);
    if (!comm)
        return NULL;
    init(comm, &seed);
    const bool is_ready = allocate_node_parts(comm);
    comm->settings = whole->settings;
    comm->polls_always = whole->polls_always;
    comm->next_tag = MSV_TAG_FIRST;
    comm->group.round = comm->settings.first_sequence;
    if (is_ready && comm->size > 1)
        take_slot(comm);
    if (!is_ready || (comm->size > 1 && comm->slot < 0)) {
        msv_comm_dismantle(comm);
        msv_free(comm);
        return NULL;
    }
    if (comm->size > 1)
        msv_slot_offer(&comm->context->arena.shared->slots[comm->slot], comm->group.round, comm->size);
    seat->slot = comm->size > 1 ? comm->slot : 0;
    return comm;
}

bool msv_comm_accept(msv_comm *comm, const msv_comm *whole, const msv_comm_seat *seats) {
    for (int rank = 0; rank < comm->size; rank++) {
        if (seats[rank].slot >= 0)
            continue;
        form_group_of_one(comm);
        msv_comm_dismantle(comm);
        msv_free(comm);
        return false;
    }
    for (int rank = 0; rank < comm->size; rank++) {
        const msv_member *known = &whole->members[seats[rank].rank];
        comm->members[rank].job_rank = known->job_rank;
        if (comm->size > 1)
            seat_member(comm, rank, rank, known->link, seats[rank].slot);
    }
    if (comm->size > 1)
        form_node_group(comm, comm->size);
    else
        form_group_of_one(comm);
    open_for_calls(comm, &(int){0}, 1, comm->size);
    return true;
}

const char *msv_comm_problem(msv_code problem) {
    return problem == MSV_ERR_PEER ? "another rank could not set the communicator up"
                                   : "out of memory, or of MPI's communicators, for a new communicator";
}

void msv_comm_retire(msv_comm *comm) {
    msv_context *context = comm->context;
    comm->closed = true;
    comm->plain_thread = 0;
    if (context->poked != &comm->net)
        return;
    context->poked = NULL;
    /* The drop-in's other nets are the program's, which may have freed them. */
    if (context->serves_mpi)
        return;
    for (msv_list *node = context->comms.next; node != &context->comms && !context->poked; node = node->next)
        if (MSV_CONTAINER(node, msv_comm, in_context)->size > 1)
            context->poked = &MSV_CONTAINER(node, msv_comm, in_context)->net;
}

void msv_comm_dismantle(msv_comm *comm) {
    for (int rank = 0; comm->members && rank < comm->size; rank++)
        if (comm->members[rank].link && !comm->members[rank].link->ring)
            msv_link_free(comm->members[rank].link);
    close_remote_parts(comm);
    comm->context->twins -= comm->has_twin;
    comm->has_twin = false;
    msv_queues_clear(&comm->posted);
    msv_queues_clear(&comm->unmatched);
    if (comm->slot >= 0)
        msv_group_leave(&comm->group);
    else
        msv_free(comm->group.own);
    return_slot(comm);
    void *const blocks[] = {comm->members,         comm->tables,         comm->closing,
                            comm->group.locals,    comm->own_payload,    comm->spare_payload,
                            comm->parts,           comm->spare_link,     comm->staged_in.data,
                            comm->staged_out.data, comm->transfers.data, comm->relayed.data};
    for (size_t i = 0; i < MSV_LENGTH(blocks); i++)
        msv_free(blocks[i]);
    msv_list_remove(&comm->in_context);
    msv_list_remove(&comm->in_eager_queues);
    msv_list_remove(&comm->in_collecting);
    msv_comm_retire(comm);
}
