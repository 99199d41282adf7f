/* thread_tests PROGRAM RANKS: one of the programs below, with threads for ranks. */
#include "model/pending.h"
#include "ops/p2p/link.h"
#include "support/arenas.h"
#include "support/workload.h"
#include "threads/counts.h"
#include "threads/team.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void pause_for(long milliseconds) {
    (void)nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

static void group(msv_comm *world) {
    workload_drawn(world, 64, 8, 1);
    workload_drawn(world, MSV_RECORD_CAPACITY, 4, 2);
    for (size_t count = 1; count < 400; count *= 3)
        workload_route(world, count);
    /* Ranks that disagree tell each other their calls through the same cells. */
    msv_on_error(world, MSV_ERRORS_RETURN);
    for (int round = 0; round < MSV_CELLS; round++) {
        require(msv_bcast(world, msv_one(round), .root = msv_rank(world) % 2).error == MSV_ERR_MISMATCH);
        require(msv_sum(world, 1) == msv_size(world));
    }
}

/* Nothing comes back but the ring's own counter, and credit. */
static void send_one_way(msv_comm *world, size_t words, size_t messages) {
    const int me = msv_rank(world);
    uint64_t *data = calloc(words, sizeof *data);
    require(data);
    for (size_t message = 0; message < messages; message++) {
        for (size_t i = 0; me == 0 && i < words; i++)
            data[i] = message + i;
        for (int peer = 1; me == 0 && peer < msv_size(world); peer++)
            msv_send(world, msv_span(data, words), peer);
        if (me != 0)
            require(msv_recv(world, msv_span(data, words), 0).count == words);
        for (size_t i = 0; i < words; i++)
            require(data[i] == message + i);
    }
    free(data);
}

/* The receivers poll and match nothing, until the sender has had to go on without credit. */
static void run_out_of_credit(msv_comm *world) {
    enum { BYTES = MSV_NODE_EAGER, MESSAGES = MSV_CREDIT / BYTES + 2, LAST_TAG = 1 };
    char *data = malloc(BYTES);
    require(data);
    memset(data, msv_rank(world) == 0, BYTES);
    for (int peer = 1; msv_rank(world) == 0 && peer < msv_size(world); peer++) {
        msv_request *sends[MESSAGES + 1];
        for (int i = 0; i < MESSAGES; i++)
            sends[i] = msv_isend(world, msv_span(data, BYTES), peer);
        sends[MESSAGES] = msv_isend(world, MSV_NONE, peer, .tag = LAST_TAG);
        msv_wait_all(sends, LENGTH_OF(sends));
    }
    if (msv_rank(world) != 0)
        msv_recv(world, MSV_NONE, 0, .tag = LAST_TAG);
    for (int i = 0; msv_rank(world) != 0 && i < MESSAGES; i++) {
        memset(data, 0, BYTES);
        msv_recv(world, msv_span(data, BYTES), 0);
        require(!memchr(data, 0, BYTES));
    }
    free(data);
}

/* Payloads in the header, in the ring's data area and in chunks, each until that memory is used again. */
static void rings(msv_comm *world) {
    send_one_way(world, 2, 3 * MSV_RING_HEADERS);
    send_one_way(world, 120, 400);
    send_one_way(world, 3000, 50);
    send_one_way(world, 100000, 1);
    run_out_of_credit(world);
    for (operation what = DO_SEND; what < OPERATIONS; what++)
        workload_one(world, what, 2 * MSV_NODE_EAGER);
    workload_one(world, DO_ALLTOALL, 100000);
    workload_route(world, 3000);
}

static void stream_to(msv_comm *world, int peer, int messages) {
    for (int message = 0; message < messages; message++) {
        int got = -1;
        if (msv_rank(world) == 0)
            msv_send(world, msv_value(message), peer);
        else if (msv_rank(world) == peer)
            require(msv_recv(world, msv_one(got), 0).count == 1 && got == message);
    }
}

/* More peers want a large ring than there is space for. Once they are idle, the last one gets its own. */
static void ring_space(msv_comm *world) {
    const int last = msv_size(world) - 1;
    for (int peer = 1; peer <= last; peer++)
        stream_to(world, peer, 16);
    for (int spell = 0; spell < 8; spell++) {
        pause_for(11);
        stream_to(world, last, MSV_RING_HEADERS);
        /* A rank that polls follows its ring back, which frees the space. */
        (void)msv_try_probe(world, 0, &(msv_status){0}, .tag = 1);
        msv_barrier(world);
    }
    require(msv_rank(world) != 0 || world->members[last].ring->out_mask == MSV_RING_HEADERS - 1);
    for (int peer = 1; peer <= last; peer++)
        stream_to(world, peer, 4);
}

/* One of them finds no large staging area at first. */
static void overlap(msv_comm *world, operation what) {
    msv_comm *comms[] = {world, msv_dup(world), msv_dup(world)};
    _Static_assert(LENGTH_OF(comms) > MSV_STAGING_AREAS, "they must compete");
    dice own = dice_from(3, (uint64_t)msv_rank(world));
    trial calls[LENGTH_OF(comms)];
    for (size_t i = 0; i < LENGTH_OF(comms); i++) {
        const size_t turn = (i + (size_t)msv_rank(world)) % LENGTH_OF(comms);
        trial_plan plan = workload_plan(world, what, 40000, turn);
        plan.nonblocking = true;
        trial_prepare(&calls[turn], comms[turn], &plan);
        trial_start(&calls[turn]);
    }
    require_no_problem(trials_finish(calls, LENGTH_OF(calls), &own));
    /* A rank leaves a blocking call while others still read its staging area. */
    for (size_t turn = 0; turn < 6; turn++) {
        trial_plan plan = workload_plan(world, what, 20000, turn);
        plan.nonblocking = false;
        plan.root = 0;
        require_no_problem(trial_run(comms[turn % 2], &plan));
    }
    msv_comm_free(comms[1]);
    msv_comm_free(comms[2]);
}

static void streams(msv_comm *world) {
    workload_one(world, DO_BCAST, 2 * MSV_STAGING_BYTES);
    workload_one(world, DO_ALLGATHER, MSV_STAGING_BYTES + 20000);
    workload_one(world, DO_ALLGATHERV, 70000);
    overlap(world, DO_BCAST);
    overlap(world, DO_ALLGATHER);
}

/* Three ranks or more combine the shorter arrays each for itself, and share the longer ones. */
static void folds(msv_comm *world) {
    for (operation what = DO_REDUCE; what <= DO_REDUCE_SCATTERV; what++) {
        const size_t blocks = operations[what].cuts ? (size_t)msv_size(world) : 1;
        workload_one(world, what, 4000 / blocks);
        workload_one(world, what, 100000 / blocks);
    }
    workload_one(world, DO_ALLREDUCE, MSV_STAGING_BYTES + 100000);
    overlap(world, DO_ALLREDUCE);
}

/* Ranks 0 and 1 use slots again that the others have just read, and hear nothing else from those. */
static void slots(msv_comm *world) {
    const int me = msv_rank(world);
    msv_comm *pair = msv_split(world, me < 2 ? 0 : MSV_NOBODY);
    for (uint64_t round = 0; round < 2 * MSV_SLOTS; round++) {
        msv_comm *all = msv_split(world, 0, .key = (int)(dice_mix(round, (uint64_t)me) % 8));
        require_transport(all, "node");
        workload_one(all, round % 2 ? DO_ALLREDUCE : DO_SENDRECV, round % 8 < 2 ? 5000 : 64);
        msv_comm_free(all);
        if (!pair)
            continue;
        pause_for(round % 4 == 0);
        msv_comm *copy = msv_dup(pair);
        require_transport(copy, "node");
        for (int cell = 0; cell < MSV_CELLS; cell++)
            require(msv_sum(copy, cell) == 2 * cell);
        msv_comm_free(copy);
    }
    msv_comm_free(pair);
}

static bool has_posted_a_stall(const msv_comm *comm, int rank) {
    msv_stall stall;
    return msv_wait_state_read(&comm->group.locals[rank].arena->wait_state, &stall);
}

/* A chain of waits that ends at a rank which is only slow, and then a collective that waits for one. */
static void slow_rank(msv_comm *world) {
    const int me = msv_rank(world);
    int token = me == 0 ? 7 : 0;
    for (int rank = 1; me == 0 && rank < msv_size(world); rank++)
        while (!has_posted_a_stall(world, rank))
            pause_for(1);
    if (me == 0)
        pause_for(300);
    else
        msv_recv(world, msv_one(token), me - 1);
    if (me + 1 < msv_size(world))
        msv_send(world, msv_one(token), me + 1);
    if (me == 1)
        pause_for(150);
    require(msv_min(world, token) == 7);
}

/* Relaxed, so that it orders nothing and hides no race. */
static void stay_away_until(atomic_int *finished, int count) {
    while (atomic_load_explicit(finished, memory_order_relaxed) < count)
        pause_for(1);
}

/* Each rank in turn starts a call, and stays outside Missive until the others have finished theirs. */
static void absent(msv_comm *world) {
    static atomic_int finished;
    static const size_t sizes[] = {8, 3000, 2 * MSV_NODE_EAGER};
    const int ranks = msv_size(world);
    int turn = 0;
    for (operation what = DO_BARRIER; what < OPERATIONS; what++)
        for (size_t i = 0; i < LENGTH_OF(sizes); i++, turn++) {
            trial call;
            trial_plan plan =
                workload_plan(world, what, sizes[i] / (i == 2 && what < DO_SEND ? 8 : 1), (uint64_t)turn);
            plan.nonblocking = true;
            trial_prepare(&call, world, &plan);
            trial_start(&call);
            if (msv_rank(world) == (turn + (int)what) % ranks)
                stay_away_until(&finished, (turn + 1) * ranks - 1);
            trial_wait(&call);
            atomic_fetch_add_explicit(&finished, 1, memory_order_relaxed);
            require_no_problem(trial_check(&call));
            trial_close(&call);
            msv_barrier(world);
        }
}

/* The early ranks fill the window before a late one starts, and go on until cells and logs are used again. */
static void run_ahead(msv_comm *world, operation what, size_t bytes) {
    static atomic_int windows_filled;
    static _Thread_local int turn;
    const int ranks = msv_size(world);
    const int root = operations[what].to_root ? 0 : ranks - 1;
    const bool is_early = operations[what].from_root ? msv_rank(world) == root
                          : operations[what].to_root ? msv_rank(world) != root
                                                     : msv_rank(world) == 0;
    msv_barrier(world);
    if (!is_early)
        stay_away_until(&windows_filled, turn * ranks + (operations[what].to_root ? ranks - 1 : 1));
    for (int call = 1; call <= 3 * MSV_WINDOW; call++) {
        trial_plan plan = workload_plan(world, what, bytes, (uint64_t)call);
        plan.root = root;
        require_no_problem(trial_run(world, &plan));
        if (call == MSV_WINDOW)
            atomic_fetch_add_explicit(&windows_filled, 1, memory_order_relaxed);
    }
    turn++;
}

static void leavers(msv_comm *world) {
    static const operation calls[] = {DO_BCAST, DO_SCATTERV, DO_GATHER, DO_REDUCE, DO_SCAN};
    for (size_t i = 0; i < LENGTH_OF(calls); i++) {
        run_ahead(world, calls[i], 8);
        run_ahead(world, calls[i], calls[i] == DO_BCAST ? 1024 : 200);
    }
}

static void wait_until_asleep(const msv_comm *comm, int rank) {
    while (!MSV_HINT(comm->group.locals[rank].arena->doorbell.asleep))
        pause_for(1);
}

/* One rank joins each call only when the others sleep in theirs. */
static void sleepers(msv_comm *world) {
    static const operation calls[] = {DO_BARRIER, DO_ALLREDUCE, DO_ALLGATHER, DO_ALLTOALL, DO_SENDRECV};
    for (size_t turn = 0; turn < 2 * LENGTH_OF(calls); turn++) {
        const int late = (int)turn % msv_size(world);
        const operation what = calls[turn / 2];
        if (msv_rank(world) == late && what == DO_SENDRECV)
            pause_for(10);
        for (int rank = 0; msv_rank(world) == late && what != DO_SENDRECV && rank < msv_size(world); rank++)
            if (rank != late)
                wait_until_asleep(world, rank);
        workload_one(world, what, turn % 2 ? 50000 : 8);
    }
}

static void deadlock(msv_comm *world) {
    msv_recv(world, MSV_NONE, (msv_rank(world) + 1) % msv_size(world));
}

enum { WORKERS = 2 };

typedef struct worker {
    pthread_t thread;
    int index;
    msv_comm *shared, *own;
    uint64_t serials;
} worker;

static void *work(void *argument) {
    worker *self = argument;
    workload_in_a_thread(self->own, self->index);
    self->serials = workload_any_source(self->shared, self->index, WORKERS);
    return NULL;
}

static void threads_in_each_rank(msv_comm *world) {
    worker workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        workers[i] = (worker){.index = i, .shared = world, .own = msv_dup(world)};
    for (int i = 0; i < WORKERS; i++)
        require(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    uint64_t serials = 0;
    for (int i = 0; i < WORKERS; i++) {
        require(pthread_join(workers[i].thread, NULL) == 0);
        serials += workers[i].serials;
    }
    require(serials == workload_serials(world, WORKERS));
    for (int i = 0; i < WORKERS; i++)
        msv_comm_free(workers[i].own);
}

/* The model takes time in the square of the rank count for most operations, so these check themselves. */
static void large_collectives(msv_comm *world) {
    const size_t ranks = (size_t)msv_size(world);
    const size_t me = (size_t)msv_rank(world);
    enum { WORDS = MSV_STAGING_BYTES / 8 + 1000 };
    const size_t block = WORDS / ranks;
    uint64_t *mine = calloc(2 * WORDS, sizeof *mine);
    require(mine);
    uint64_t *got = mine + WORDS;
    for (size_t i = 0; i < WORDS; i++)
        mine[i] = me * WORDS + i;
    msv_allreduce(world, msv_span(mine, WORDS), msv_span(got, WORDS), MSV_SUM);
    for (size_t i = 0; i < WORDS; i++)
        require(got[i] == ranks * (ranks - 1) / 2 * WORDS + ranks * i);
    msv_alltoall(world, msv_span(mine, block * ranks), msv_span(got, WORDS));
    for (size_t i = 0; i < block * ranks; i++)
        require(got[i] == i / block * WORDS + me * block + i % block);
    msv_vec(uint64_t) all = {0};
    msv_allgather(world, msv_span(mine, 2 * block), msv_into(&all));
    for (size_t i = 0; i < 2 * block * ranks; i++)
        require(all.data[i] == i / (2 * block) * WORDS + i % (2 * block));
    msv_vec_free(&all);
    free(mine);
}

static void bound(msv_comm *world) {
    msv_comm *half = msv_split(world, msv_rank(world) % 2);
    require_transport(half, "node");
    require(msv_sum(half, 1) == msv_size(half));
    large_collectives(world);
    workload_one(half, DO_BCAST, MSV_STAGING_BYTES + 1000);
    workload_one(world, DO_SENDRECV, MSV_CHUNKS * MSV_CHUNK_BYTES + 1000);
    workload_route(world, 100);
    if (msv_rank(world) == 0) {
        const arena_census arenas = count_arenas();
        printf("%zu arenas of at most %zu bytes\n", arenas.count, arenas.most_bytes);
        require(arenas.count == (size_t)msv_size(world) && arenas.most_bytes <= MSV_ARENA_BYTES);
    }
    msv_comm_free(half);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*program)(msv_comm *);
    } programs[] = {
        {"group", group},           {"rings", rings},       {"streams", streams},
        {"folds", folds},           {"slots", slots},       {"slow_rank", slow_rank},
        {"bound", bound},           {"deadlock", deadlock}, {"multiple", threads_in_each_rank},
        {"leavers", leavers},       {"absent", absent},     {"sleepers", sleepers},
        {"ring_space", ring_space},
#ifdef COUNTS_WORK
        {"work", count_work},
#endif
    };
    for (size_t i = 0; argc == 3 && i < LENGTH_OF(programs); i++) {
        if (strcmp(argv[1], programs[i].name) != 0)
            continue;
        const bool multiple = programs[i].program == threads_in_each_rank;
        team_run((team_plan){(int)strtol(argv[2], NULL, 10), programs[i].program,
                             multiple ? MSV_THREADS_MULTIPLE : MSV_THREADS_FUNNELED});
        return puts("all results were right") == EOF;
    }
    fprintf(stderr, "usage: %s PROGRAM RANKS\n", argv[0]);
    return 2;
}
