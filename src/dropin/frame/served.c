#include "dropin/frame/served.h"

#include "ops/coll/steps.h"
#include "transport/mpi/handle.h"

#include <stdlib.h>

/* Setting up between nodes costs about as much as so many collectives. */
enum { COLLECTIVES_BEFORE_SET_UP = 16 };

msv_drop_in_state msv_drop_in = {.setting_up = PTHREAD_MUTEX_INITIALIZER};

static MPI_Group node_group, job_group;

typedef struct msv_joining {
    msv_served *parent;
    msv_comm *offered; /* NULL if this rank has no slot left */
    msv_request *gathering;
    msv_comm_seat own, seats[];
} msv_joining;

void *msv_need(void *block) {
    if (block)
        return block;
    msv_report("missive: out of memory");
    msv_end_job(EXIT_FAILURE);
}

/* The program's own communicator stands in for a private one: on a node, only a blocking call uses it. */
static msv_net borrow(MPI_Comm comm, int rank, int size) {
    msv_net net = {.is_shared = true, .rank = rank, .size = size, .max_tag = msv_drop_in.max_tag};
    memcpy(&net.own, &comm, sizeof(MPI_Comm));
    net.given = net.own;
    return net;
}

static msv_comm *offer(msv_net net, const char *name, msv_comm_seat *seat) {
    msv_context_lock(msv_drop_in.context);
    msv_comms_reap(msv_drop_in.context);
    msv_comm *comm = msv_comm_offer(msv_drop_in.job, net, name, seat);
    msv_context_unlock(msv_drop_in.context);
    return comm;
}

static msv_comm *accept(msv_comm *offered, const msv_comm_seat *seats) {
    msv_context_lock(msv_drop_in.context);
    const bool is_made = offered && msv_comm_accept(offered, msv_drop_in.job, seats);
    msv_context_unlock(msv_drop_in.context);
    return is_made ? offered : NULL;
}

static msv_served *make(msv_served_state state, const char *name) {
    msv_served *served = msv_need(msv_allocate(1, sizeof *served));
    *served =
        (msv_served){.handle = MPI_COMM_NULL, .state = (uint8_t)state, .references = 1, .freeing.name = name};
    return served;
}

/* An entry that is still there is one that another thread is freeing. */
static void list(msv_served *served, MPI_Comm comm) {
    served->handle = comm;
    msv_tables_lock();
    msv_entry **stale = msv_queues_find(&msv_drop_in.comms, MSV_KEY_OF(comm));
    if (*stale)
        (void)msv_queues_take(&msv_drop_in.comms, stale);
    msv_queues_add(&msv_drop_in.comms, &served->entry, MSV_KEY_OF(comm));
    msv_tables_unlock();
}

static void release(msv_served *served) {
    msv_tables_lock();
    const bool is_last = --served->references == 0;
    msv_tables_unlock();
    if (is_last)
        msv_served_close(served);
}

/* ---- Between nodes ---- */

/* With one rank on each node, Missive would only add its checks to MPI's collective. */
static bool gains(const msv_comm *comm) {
    int last_node = 0;
    for (int rank = 0; rank < comm->size; rank++)
        last_node = comm->members[rank].node > last_node ? comm->members[rank].node : last_node;
    return !comm->direct && (last_node + 1 < comm->size || comm->settings.check);
}

/* A split, unlike a duplicate, runs none of the program's attribute callbacks. */
static msv_comm *set_up_between_nodes(const msv_served *served) {
    const msv_comm *job = msv_drop_in.job;
    msv_comm_seed seed = {
        .context = job->context, .host = job->host, .settings = &job->settings, .name = served->freeing.name};
    const msv_net given = borrow(served->handle, 0, 0);
    if (msv_net_split(&given, 0, 0, &seed.net) != MSV_NET_MADE)
        return NULL;
    seed.net.is_shared = seed.net.owns_given = false;
    msv_code problem = MSV_OK;
    msv_comm *comm = msv_comm_make(&seed, &problem);
    if (!comm || gains(comm))
        return comm;
    (void)msv_comm_close(&comm, seed.name, (msv_site){0});
    return NULL;
}

/* ---- Settling ---- */

/* Every rank has started the gathering by the time that the program may use the duplicate. */
static void finish_joining(msv_served *served) {
    msv_joining *joining = served->joining;
    msv_context_lock(msv_drop_in.context);
    msv_await(joining->gathering->call, joining->gathering);
    (void)msv_request_finish(joining->gathering);
    msv_context_unlock(msv_drop_in.context);
    served->whole = accept(joining->offered, joining->seats);
    served->joining = NULL;
    release(joining->parent);
    msv_free(joining);
}

msv_comm *msv_served_settle(msv_served *served, bool is_blocking_collective) {
    if (served->state == MSV_SERVED_SPANNING) {
        if (!is_blocking_collective ||
            (served->blocking_collectives++ < COLLECTIVES_BEFORE_SET_UP && !msv_drop_in.job->settings.check))
            return NULL;
        served->spanning = set_up_between_nodes(served);
        served->state = MSV_SERVED_SETTLED;
        return served->spanning;
    }
    /* Until it has a handle no other thread knows of it, and the wait may be long. */
    const bool is_listed = served->handle != MPI_COMM_NULL;
    if (is_listed)
        (void)pthread_mutex_lock(&msv_drop_in.setting_up);
    msv_comm_seat seat;
    if (served->state == MSV_SERVED_JOINING)
        finish_joining(served);
    else if (served->state == MSV_SERVED_ALONE)
        served->whole = accept(offer(borrow(served->handle, 0, 1), served->freeing.name, &seat), &seat);
    served->state = MSV_SERVED_SETTLED;
    if (is_listed)
        (void)pthread_mutex_unlock(&msv_drop_in.setting_up);
    return served->whole;
}

/* ---- Making ---- */

static bool lies_within(MPI_Comm comm, int size, MPI_Group group) {
    int room = 0;
    MPI_Group_size(group, &room);
    if (size > room)
        return false;
    MPI_Group members = MPI_GROUP_NULL;
    MPI_Group outside = MPI_GROUP_NULL;
    MPI_Comm_group(comm, &members);
    MPI_Group_difference(members, group, &outside);
    int strangers = 0;
    MPI_Group_size(outside, &strangers);
    MPI_Group_free(&outside);
    MPI_Group_free(&members);
    return strangers == 0;
}

static msv_comm *set_up_on_node(MPI_Comm comm, int size, const char *name) {
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    msv_comm_seat own;
    msv_comm_seat seats[MSV_NODE_RANKS];
    msv_comm *offered = offer(borrow(comm, rank, size), name, &own);
    MSV_NEXT(Allgather)(&own, sizeof own, MPI_BYTE, seats, sizeof own, MPI_BYTE, comm);
    return accept(offered, seats);
}

/* Ranks of another job, as after a spawn, may not run under the drop-in. */
void msv_served_adopt(MPI_Comm comm, const msv_served *parent, const char *name) {
    int is_inter = 0;
    int size = 0;
    MPI_Comm_test_inter(comm, &is_inter);
    MPI_Comm_size(comm, &size);
    if (is_inter)
        return;
    if (size == 1) {
        list(make(MSV_SERVED_ALONE, name), comm);
    } else if ((parent && parent->whole) || lies_within(comm, size, node_group)) {
        msv_served *served = make(MSV_SERVED_SETTLED, name);
        served->whole = set_up_on_node(comm, size, name);
        list(served, comm);
    } else if (parent || lies_within(comm, size, job_group)) {
        list(make(msv_drop_in.world->spanning ? MSV_SERVED_SPANNING : MSV_SERVED_SETTLED, name), comm);
    }
}

msv_served *msv_served_duplicate(msv_served *parent, const char *name, msv_site site) {
    msv_comm *comm = parent->whole;
    if (!comm || comm->size == 1) {
        const bool spans = !comm && (parent->spanning || parent->state == MSV_SERVED_SPANNING);
        return make(comm ? MSV_SERVED_ALONE : spans ? MSV_SERVED_SPANNING : MSV_SERVED_SETTLED, name);
    }
    msv_served *served = make(MSV_SERVED_JOINING, name);
    const size_t bytes = (size_t)comm->size * sizeof(msv_comm_seat);
    msv_joining *joining = served->joining = msv_need(msv_allocate(1, sizeof *joining + bytes));
    joining->parent = parent;
    msv_tables_lock();
    parent->references++;
    msv_tables_unlock();
    joining->offered = offer(borrow(MPI_COMM_NULL, comm->rank, comm->size), name, &joining->own);
    const msv_buffer own = msv_one(joining->own);
    const msv_buffer all = msv_span(joining->seats, comm->size);
    joining->gathering =
        msv_coll_start(comm, name, site, &msv_move_algorithm,
                       &(msv_coll_args){.operation = MSV_ALLGATHER, .send = &own, .recv = &all});
    return served;
}

void msv_served_bind(msv_served *served, MPI_Comm comm) {
    msv_comm *made = served->joining ? served->joining->offered : served->whole;
    if (made)
        made->net = borrow(comm, made->rank, made->size);
    if (comm == MPI_COMM_NULL)
        release(served);
    else
        list(served, comm);
}

void msv_served_start(void) {
    msv_comm *job = msv_drop_in.job;
    int ranks[MSV_NODE_RANKS];
    for (int local = 0; local < job->group.size; local++)
        ranks[local] = job->group.locals[local].rank;
    MPI_Comm_group(MPI_COMM_WORLD, &job_group);
    MPI_Group_incl(job_group, job->group.size, ranks, &node_group);
    list(make(MSV_SERVED_ALONE, "self"), MPI_COMM_SELF);
    msv_served *world = make(MSV_SERVED_SETTLED, "world");
    world->whole = job->spans ? NULL : job;
    world->spanning = job->spans && gains(job) ? job : NULL;
    list(msv_drop_in.world = world, MPI_COMM_WORLD);
}

/* ---- Freeing ---- */

void msv_served_forget(msv_served *served) {
    msv_tables_lock();
    if (msv_table_find(&msv_drop_in.comms, served->entry.key) == served)
        msv_queues_remove(&msv_drop_in.comms, &served->entry);
    served->handle = MPI_COMM_NULL;
    msv_tables_unlock();
    release(served);
}

/* This may come in any later call, so it must wait for nobody, even under MISSIVE_CHECK. After MPI_Finalize
 * has begun, that closes all. */
void msv_served_close(msv_served *served) {
    if (served->joining)
        finish_joining(served);
    msv_comm *comm = served->whole ? served->whole : served->spanning;
    if (comm && msv_drop_in.world) {
        comm->runs_ahead = comm->size > 1;
        (void)msv_comm_close(&comm, served->freeing.name, served->freeing.site);
    }
    msv_free(served->neighbours);
    msv_free(served);
}

static void join_now(const msv_entry *entry, void *state) {
    (void)state;
    msv_served *served = msv_unconst(entry);
    if (served->joining)
        (void)msv_served_settle(served, false);
}

void msv_served_stop(void) {
    msv_queues_visit(&msv_drop_in.comms, join_now, NULL);
    msv_drop_in.world = NULL;
    for (msv_served *served; (served = (msv_served *)msv_queues_any(&msv_drop_in.comms));)
        msv_served_forget(served);
    msv_queues_clear(&msv_drop_in.comms);
    MPI_Group_free(&node_group);
    MPI_Group_free(&job_group);
}
