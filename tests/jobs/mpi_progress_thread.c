/* The progress thread as a guest in the program's process. On two ranks, of which rank 1 is the absent one.
 */
#include "support/scenes.h"
#include "support/tasks.h"

#include <fenv.h>
#include <missive/mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNT = 40000, MARK = 0x6d696e65, HEAD = 4096 };
static double mine[COUNT], sums[COUNT];
static pthread_t main_thread;

static void require_main_thread(void) {
    if (!pthread_equal(pthread_self(), main_thread))
        abort();
}

/* Its blocks are of no use to the C library, nor the C library's to it. */
static void *allocate(size_t bytes, size_t alignment, void *context) {
    (void)context;
    require_main_thread();
    char *start = NULL;
    REQUIRE(alignment <= HEAD && posix_memalign((void **)&start, HEAD, HEAD + bytes) == 0);
    ((int *)(void *)(start + HEAD))[-1] = MARK;
    return start + HEAD;
}

static bool is_programs(const void *block) {
    return (uintptr_t)block % HEAD == 0 && ((const int *)block)[-1] == MARK;
}

static void release(void *block, void *context) {
    (void)context;
    require_main_thread();
    REQUIRE(is_programs(block));
    free((char *)block - HEAD);
}

static void finish_without_rank_1(msv_comm *world, msv_request *pending) {
    if (msv_rank(world) == 0)
        msv_wait(&pending);
    MPI_Barrier(MPI_COMM_WORLD);
    msv_wait(&pending);
}

/* Rank 0 starts only once rank 1 has, so that all of rank 1's work is left to its thread. */
static void let_rank_1_start(msv_comm *world, bool has_started) {
    if (msv_rank(world) == has_started)
        MPI_Barrier(MPI_COMM_WORLD);
}

static void sum_without_rank_1(msv_comm *world, size_t count) {
    let_rank_1_start(world, false);
    msv_request *pending = msv_iallreduce(world, msv_span(mine, count), msv_span(sums, count), MSV_SUM);
    let_rank_1_start(world, true);
    finish_without_rank_1(world, pending);
}

static unsigned long long switches(long thread) {
    return task_figure(thread, "voluntary_ctxt_switches", 10) +
           task_figure(thread, "nonvoluntary_ctxt_switches", 10);
}

/* A thread that is never switched in uses no CPU. Rank 0 even waits for rank 1, which has nothing pending. */
static void idle(msv_comm *world) {
    const long thread = progress_thread_id();
    sum_without_rank_1(world, COUNT);
    unsigned long long before = 0;
    do {
        before = switches(thread);
        sleep_for(0.05);
    } while (switches(thread) != before);
    REQUIRE(before > 0);
    if (msv_rank(world) == 1) {
        sleep_for(0.1);
        REQUIRE(switches(thread) == before);
        msv_send(world, MSV_NONE, 0);
    } else {
        msv_recv(world, MSV_NONE, 1);
    }
}

static void allocator(msv_comm *world) {
    msv_vec(double) grown = {0};
    for (size_t count = 1; count <= COUNT; count *= 200) {
        mine[count - 1] = (double)count;
        let_rank_1_start(world, false);
        msv_request *pending = msv_rank(world) == 1 ? msv_irecv(world, msv_append(&grown), 0)
                                                    : msv_issend(world, msv_span(mine, count), 1);
        let_rank_1_start(world, true);
        finish_without_rank_1(world, pending);
        REQUIRE(msv_rank(world) == 0 ||
                (is_programs(grown.data) && grown.data[grown.len - 1] == (double)count));
    }
    msv_vec_free(&grown);
    msv_vec(int) counts = {0};
    let_rank_1_start(world, false);
    msv_request *pending =
        msv_iallgatherv(world, msv_span(mine, COUNT), msv_into(&grown), .recv_counts_out = msv_into(&counts));
    let_rank_1_start(world, true);
    finish_without_rank_1(world, pending);
    REQUIRE(is_programs(grown.data) && is_programs(counts.data) && grown.data[2 * COUNT - 1] == COUNT);
    msv_vec_free(&grown);
    msv_vec_free(&counts);
}

static void add(const void *left, void *right, size_t count, void *context) {
    (void)context;
    require_main_thread();
    for (size_t i = 0; i < count; i++)
        ((double *)right)[i] += ((const double *)left)[i];
}

static void own_operator(msv_comm *world) {
    for (size_t count = 1; count <= COUNT; count *= COUNT) {
        mine[count - 1] = 1.5;
        let_rank_1_start(world, false);
        msv_request *pending =
            msv_iallreduce(world, msv_span(mine, count), msv_span(sums, count), MSV_CUSTOM, .combine = add);
        let_rank_1_start(world, true);
        if (msv_rank(world) == 1)
            sleep_for(0.03);
        msv_wait(&pending);
        REQUIRE(sums[count - 1] == 3);
    }
}

static void rounding(msv_comm *world) {
    for (size_t i = 0; i < COUNT; i++)
        mine[i] = msv_rank(world) ? 1 : 0x1p-80;
    for (int is_upward = 1; is_upward >= 0; is_upward--) {
        REQUIRE(fesetround(is_upward ? FE_UPWARD : FE_TONEAREST) == 0);
        sum_without_rank_1(world, COUNT);
        for (size_t i = 0; i < COUNT; i++)
            REQUIRE(sums[i] == (is_upward ? 0x1.0000000000001p0 : 1));
    }
}

static void signals(msv_comm *world) {
    const unsigned long long blocked = task_figure(progress_thread_id(), "SigBlk", 16);
    for (int number = 1; number <= SIGRTMAX; number++)
        REQUIRE(blocked >> (number - 1) & 1 || number == SIGKILL || number == SIGSTOP ||
                (number > SIGSYS && number < SIGRTMIN));
    REQUIRE(!(task_figure(getpid(), "SigBlk", 16) >> (SIGUSR1 - 1) & 1));
    sum_without_rank_1(world, COUNT);
}

/* Rank 1 forks again and again while its thread takes in a stream of messages. */
static void forks(msv_comm *world) {
    enum { MESSAGES = 400, CHILDREN = 10 };
    msv_vec(double) own = {0};
    msv_vec_push(&own, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; msv_rank(world) == 0 && i < MESSAGES; i++)
        msv_send(world, msv_span(mine, 250), 1);
    for (int i = 0; msv_rank(world) == 1 && i < CHILDREN; i++) {
        const pid_t child = fork();
        if (child == 0) {
            msv_vec_reserve(&own, 1000);
            msv_vec_free(&own);
            exit(EXIT_SUCCESS);
        }
        int status = -1;
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; msv_rank(world) == 1 && i < MESSAGES; i++)
        REQUIRE(msv_recv(world, msv_span(sums, COUNT), 0).count == 250);
    msv_vec_free(&own);
    sum_without_rank_1(world, COUNT);
}

static void no_thread(msv_comm *world) {
    REQUIRE(msv_sum(world, 1) == 2 && progress_thread_id() == 0);
}

/* Rank 0 gets no further than its notice. */
static void stuck_between_nodes(msv_comm *world) {
    msv_request *pending = NULL;
    const double start = msv_time();
    if (msv_rank(world) == 0) {
        msv_send(world, msv_span(mine, COUNT), 1);
    } else {
        pending = msv_irecv(world, msv_span(sums, COUNT), 0);
        sleep_for(4.8 - (msv_time() - start));
    }
    msv_wait(&pending);
}

int main(int argc, char **argv) {
    static const scene scenes[] = {{"idle", idle},
                                   {"allocator", allocator},
                                   {"own_operator", own_operator},
                                   {"rounding", rounding},
                                   {"signals", signals},
                                   {"forks", forks},
                                   {"no_thread", no_thread},
                                   {"stuck_between_nodes", stuck_between_nodes}};
    main_thread = pthread_self();
    msv_set_allocator(&(msv_allocator){allocate, release, NULL});
    msv_comm *world =
        msv_init(&argc, &argv,
                 .threads = getenv("TEST_THREADS_MULTIPLE") ? MSV_THREADS_MULTIPLE : MSV_THREADS_FUNNELED);
    play_scenes(world, scenes, sizeof scenes / sizeof *scenes, argv + 1);
    msv_finalize();
    return EXIT_SUCCESS;
}
