/* Correct programs that look like deadlocks for a while. All but the last two need four ranks, of which
 * the last is late. */
#include "support/scenes.h"

#if MSV_HAVE_MPI
#include <missive/mpi.h>
#endif

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LATE = 3, LARGE = 1 << 20 };

/* About twice what a proof takes. */
static const double delay = 0.3;

static char large[2][LARGE];

static void receive_from(msv_comm *comm, int source) {
    int value = -1;
    const msv_status got = msv_recv(comm, msv_one(value), source);
    REQUIRE(value == got.source);
}

static void send_to(msv_comm *comm, int destination) {
    msv_send(comm, msv_value(msv_rank(comm)), destination);
}

/* Ranks 1 and 2 wait for rank 0, which waits in its own way for any of the three. */
static void wait_for_any(msv_comm *world, void (*wait)(msv_comm *)) {
    const int me = msv_rank(world);
    if (me == LATE) {
        sleep_for(delay);
        send_to(world, 0);
    } else if (me == 0) {
        wait(world);
        send_to(world, 1);
        send_to(world, 2);
    } else {
        receive_from(world, 0);
    }
    msv_barrier(world);
}

static void receive_from_any(msv_comm *world) {
    receive_from(world, MSV_ANY);
}

static void wait_any_of_three(msv_comm *world) {
    int values[3];
    msv_request *pending[3];
    for (int i = 0; i < 3; i++)
        pending[i] = msv_irecv(world, msv_one(values[i]), i + 1);
    REQUIRE(msv_wait_any(pending, 3) == 2);
    msv_cancel(&pending[0]);
    msv_cancel(&pending[1]);
}

static void any_source(msv_comm *world) {
    wait_for_any(world, receive_from_any);
}

static void wait_any(msv_comm *world) {
    wait_for_any(world, wait_any_of_three);
}

/* Rank 2 has started the barrier that rank 0 is in, behind a collective that the late rank holds up. */
static void queued_collective(msv_comm *world) {
    const int me = msv_rank(world);
    msv_comm *copy = msv_dup(world);
    msv_request *pending[2] = {NULL};
    if (me == LATE)
        sleep_for(0.02);
    pending[0] = msv_igather(copy, msv_span(large[0], LARGE / 4), msv_span(large[1], LARGE), .root = 2);
    if (me == LATE)
        sleep_for(delay);
    if (me == 2) {
        pending[1] = msv_ibarrier(copy);
        receive_from(world, 0);
    } else {
        msv_barrier(copy);
    }
    if (me == 0)
        send_to(world, 2);
    msv_wait_all(pending, 2);
    msv_comm_free(copy);
}

static void *continue_later(void *process) {
    sleep_for(delay);
    REQUIRE(kill(*(pid_t *)process, SIGCONT) == 0);
    return NULL;
}

/* 0 waits for 1, 1 for 2 and 2 for 0. But rank 1 has posted the receive that frees rank 0, and was stopped,
 * as by a debugger, well into its wait. */
static void stopped_rank(msv_comm *world) {
    const int me = msv_rank(world);
    pid_t stopped = getpid();
    msv_bcast(world, msv_one(stopped), .root = 1);
    if (me == 0) {
        pthread_t waker;
        sleep_for(delay / 2);
        REQUIRE(kill(stopped, SIGSTOP) == 0 && pthread_create(&waker, NULL, continue_later, &stopped) == 0);
        sleep_for(0.01);
        msv_ssend(world, msv_value(0), 1);
        send_to(world, 2);
        pthread_join(waker, NULL);
    } else if (me == 1) {
        int value = 0;
        msv_request *pending = msv_irecv(world, msv_one(value), 0);
        receive_from(world, 2);
        msv_wait(&pending);
    } else if (me == 2) {
        receive_from(world, 0);
        send_to(world, 1);
    }
    msv_barrier(world);
}

/* All ranks wait in a circle, for large messages that the late rank has stopped halfway. */
static void moving_data(msv_comm *world) {
    const int me = msv_rank(world);
    const int ranks = msv_size(world);
    msv_request *pending[2] = {msv_irecv(world, msv_span(large[0], LARGE), (me + 1) % ranks),
                               msv_isend(world, msv_span(large[1], LARGE), (me + ranks - 1) % ranks)};
    if (me == LATE) {
        (void)msv_test_all(pending, 2);
        sleep_for(delay);
    }
    msv_wait(&pending[me % 2]);
    msv_wait(&pending[1 - me % 2]);
    msv_barrier(world);
}

/* Rank 1 is in raw MPI, where its last stall, a wait for rank 0, still stands. */
static void raw_mpi(msv_comm *world) {
#if MSV_HAVE_MPI
    const int me = msv_rank(world);
    MPI_Comm raw = msv_to_mpi(world);
    if (me == 0) {
        MPI_Request pending;
        sleep_for(delay / 2);
        send_to(world, 1);
        MPI_Irecv(large[0], LARGE, MPI_CHAR, LATE, 0, raw, &pending);
        receive_from(world, 1);
        MPI_Wait(&pending, MPI_STATUS_IGNORE);
    } else if (me == 1) {
        receive_from(world, 0);
        MPI_Recv(NULL, 0, MPI_CHAR, LATE, 0, raw, MPI_STATUS_IGNORE);
        send_to(world, 0);
    } else if (me == LATE) {
        sleep_for(1.5 * delay);
        MPI_Ssend(large[0], LARGE, MPI_CHAR, 0, 0, raw);
        MPI_Send(NULL, 0, MPI_CHAR, 1, 0, raw);
    }
#endif
    msv_barrier(world);
}

static void *send_later(void *world) {
    sleep_for(delay);
    send_to(world, (msv_rank(world) + 1) % msv_size(world));
    return NULL;
}

static void threads(msv_comm *world) {
    pthread_t sender;
    REQUIRE(pthread_create(&sender, NULL, send_later, world) == 0);
    receive_from(world, (msv_rank(world) + msv_size(world) - 1) % msv_size(world));
    pthread_join(sender, NULL);
}

/* On nodes of 5, with 6 ranks. Ranks 0 and 4 are away for longer than the notice takes. */
static void notices(msv_comm *world) {
    const int me = msv_rank(world);
    msv_comm *some = msv_split(world, me == 0 || me == 2 || me == 3 ? 0 : MSV_NOBODY, .name = "some");
    msv_request *pending = NULL;
    if (me == 0 || me == 4) {
        receive_from(world, me + 1);
        pending = me == 0 ? msv_isend(world, msv_span(large[0], LARGE), 1, .tag = 9)
                          : msv_irecv(world, msv_span(large[0], LARGE), 5, .tag = 9);
        sleep_for(1.7);
    } else if (me == 1) {
        send_to(world, 0);
        msv_recv(world, msv_span(large[0], LARGE), 0, .tag = 9);
    } else if (me == 5) {
        send_to(world, 4);
        sleep_for(0.1);
        msv_send(world, msv_span(large[0], LARGE), 4, .tag = 9);
    }
    msv_wait(&pending);
    if (some)
        msv_barrier(some);
    msv_comm_free(some);
}

static void finalize(void) {
    msv_finalize();
}

int main(int argc, char **argv) {
    static const scene scenes[] = {{"any_source", any_source},
                                   {"wait_any", wait_any},
                                   {"queued_collective", queued_collective},
                                   {"stopped_rank", stopped_rank},
                                   {"moving_data", moving_data},
                                   {"raw_mpi", raw_mpi},
                                   {"threads", threads},
                                   {"notices", notices}};
    const bool has_threads = argc > 1 && strcmp(argv[1], "threads") == 0;
    /* A program may finalize as late as this. */
    if (has_threads && atexit(finalize) != 0)
        return EXIT_FAILURE;
    msv_comm *world =
        msv_init(&argc, &argv, .threads = has_threads ? MSV_THREADS_MULTIPLE : MSV_THREADS_FUNNELED);
    play_scenes(world, scenes, sizeof scenes / sizeof *scenes, argv + 1);
    if (!has_threads)
        finalize();
    return EXIT_SUCCESS;
}
