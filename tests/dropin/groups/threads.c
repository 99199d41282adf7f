#include "dropin/groups/plain.h"

#include <pthread.h>

enum { THREADS = 4, MESSAGES = 500 };

typedef struct worker {
    pthread_t thread;
    int tag, wrong;
} worker;

static void *match_all_then_receive(void *argument) {
    worker *self = argument;
    int out[MESSAGES];
    MPI_Request sends[MESSAGES];
    MPI_Message messages[MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        out[i] = self->tag * MESSAGES + i;
        MPI_Isend(&out[i], 1, MPI_INT, right(), self->tag, WORLD, &sends[i]);
    }
    for (int i = 0; i < MESSAGES; i++)
        MPI_Mprobe(left(), self->tag, WORLD, &messages[i], MPI_STATUS_IGNORE);
    for (int i = MESSAGES; i--;) {
        int in = -1;
        MPI_Mrecv(&in, 1, MPI_INT, &messages[i], MPI_STATUS_IGNORE);
        self->wrong += in != out[i];
    }
    MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE);
    return NULL;
}

/* Each needs a handle, which MPI_Finalize must be able to give back. */
static void many_matched_messages_are_held_at_once(void **state) {
    (void)state;
    int level = 0;
    MPI_Query_thread(&level);
    const int count = level == MPI_THREAD_MULTIPLE ? THREADS : 1;
    worker workers[THREADS] = {0};
    for (int i = 1; i < count; i++) {
        workers[i].tag = i;
        assert_int_equal(pthread_create(&workers[i].thread, NULL, match_all_then_receive, &workers[i]), 0);
    }
    (void)match_all_then_receive(&workers[0]);
    for (int i = 1; i < count; i++)
        assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
    for (int i = 0; i < count; i++)
        assert_int_equal(workers[i].wrong, 0);
}

RANK_TESTS(threads, cmocka_unit_test(many_matched_messages_are_held_at_once));
