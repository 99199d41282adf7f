/* Missive among other libraries: in MPI_Finalize's callbacks, in threads, and where MPI runs short. */
#include "base/compiler.h"
#include "support/scenes.h"

#include <missive/mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static msv_comm *comm;
static msv_request *pending;
static int arrived;

static void sum_and_wrap(void) {
    if (comm)
        REQUIRE(msv_sum(comm, 1) == msv_size(comm));
    msv_comm *fresh = msv_from_mpi(MPI_COMM_WORLD);
    REQUIRE(msv_max(fresh, msv_rank(fresh)) == msv_size(fresh) - 1);
    REQUIRE(msv_comm_free(fresh).error == MSV_OK);
}

static void finish_and_free(void) {
    sum_and_wrap();
    msv_send(comm, msv_value(7), (msv_rank(comm) + 1) % msv_size(comm));
    REQUIRE(msv_wait(&pending).count == 1 && arrived == 7);
    REQUIRE(msv_recv(comm, msv_one(arrived), MSV_ANY, .tag = 1).count == 1 && arrived == 8);
    /* The other ranks leave it to MPI_Finalize. */
    REQUIRE(msv_rank(comm) > 0 || msv_comm_free(comm).error == MSV_OK);
}

static int run_callback(MPI_Comm self, int key, void *value, void *extra) {
    (void)self, (void)key, (void)extra;
    (*(void (**)(void))value)();
    puts("the callback ran");
    return MPI_SUCCESS;
}

static void call_when_finalizing(void (*callback)(void)) {
    static void (*kept)(void);
    kept = callback;
    int key = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, run_callback, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, (void *)&kept);
    MPI_Comm_free_keyval(&key);
}

static void leave_work(void) {
    pending = msv_irecv(comm, msv_one(arrived), MSV_ANY);
    msv_send(comm, msv_value(8), (msv_rank(comm) + 1) % msv_size(comm), .tag = 1);
}

/* ---- MPI's profiling interface lets these stand in for its own. ---- */

static int communicators_left = INT_MAX, blocking_calls, started_calls;

static int refuse(MPI_Comm parent, MPI_Comm *made) {
    *made = MPI_COMM_NULL;
    MPI_Comm_call_errhandler(parent, MPI_ERR_INTERN);
    return MPI_ERR_INTERN;
}

int MPI_Comm_dup(MPI_Comm parent, MPI_Comm *made) { // NOLINT(readability-inconsistent-*)
    return communicators_left-- > 0 ? PMPI_Comm_dup(parent, made) : refuse(parent, made);
}

// NOLINTNEXTLINE(readability-inconsistent-*)
int MPI_Comm_split_type(MPI_Comm parent, int type, int key, MPI_Info info, MPI_Comm *made) {
    return communicators_left-- > 0 ? PMPI_Comm_split_type(parent, type, key, info, made)
                                    : refuse(parent, made);
}

// NOLINTNEXTLINE(readability-inconsistent-*)
int MPI_Allreduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm on) {
    blocking_calls++;
    return PMPI_Allreduce(send, recv, count, type, op, on);
}

// NOLINTNEXTLINE(readability-inconsistent-*)
int MPI_Iallreduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm on,
                   MPI_Request *request) {
    started_calls++;
    return PMPI_Iallreduce(send, recv, count, type, op, on, request);
}

static void run_short(void) {
    msv_on_error(NULL, MSV_ERRORS_RETURN);
    for (int left = 0; left < 2; left++) {
        communicators_left = left;
        REQUIRE(!msv_from_mpi(MPI_COMM_WORLD) && msv_error_code(NULL) == MSV_ERR_MEMORY);
        REQUIRE(strstr(msv_error_text(NULL), "MPI's communicators"));
    }
    communicators_left = INT_MAX;
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
    REQUIRE(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
    sum_and_wrap();
}

static void count_collectives(void) {
    blocking_calls = started_calls = 0;
    REQUIRE(msv_sum(comm, 1) == msv_size(comm) && blocking_calls == 1 && started_calls == 0);
    pending = msv_iallreduce(comm, msv_value(1), msv_one(arrived), MSV_SUM);
    REQUIRE(msv_wait(&pending).count == 1 && blocking_calls == 1 && started_calls == 1);
}

static void *ask_then_send(void *grid) {
    REQUIRE(msv_grid_rank(grid, msv_ints(0)) == 0);
    msv_vec(int) own = {0};
    msv_vec_push(&own, 1);
    puts("queries passed");
    sleep_for(0.1);
    msv_send(comm, msv_of(own), msv_rank(comm));
    msv_vec_free(&own);
    return NULL;
}

/* Rank 0 waits for a rank that is slow, and its other thread calls meanwhile. */
static void call_from_two_threads(void) {
    msv_grid *grid = msv_grid_new(comm, msv_ints(0));
    pthread_t thread;
    if (msv_rank(comm) == 0) {
        REQUIRE(pthread_create(&thread, NULL, ask_then_send, msv_unconst(grid)) == 0);
        msv_recv(comm, msv_one(arrived), 1);
    }
    sleep_for(10);
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
#define IS(text) (strcmp(name, text) == 0)
    if (IS("init")) {
        comm = msv_init(&argc, &argv);
        call_when_finalizing(sum_and_wrap);
        msv_finalize();
        return EXIT_SUCCESS;
    }
    int granted = 0;
    MPI_Init_thread(&argc, &argv, IS("serialized") ? MPI_THREAD_SERIALIZED : MPI_THREAD_FUNNELED, &granted);
    if (IS("early") || IS("first_use") || IS("after_all"))
        call_when_finalizing(IS("early") ? finish_and_free : sum_and_wrap);
    if (IS("short") || IS("after_all"))
        (IS("short") ? run_short : sum_and_wrap)();
    else if (!IS("first_use"))
        comm = msv_from_mpi(MPI_COMM_WORLD);
    if (IS("early") || IS("leak"))
        leave_work();
    if (IS("collectives"))
        count_collectives();
    if (IS("funneled") || IS("serialized"))
        call_from_two_threads();
    MPI_Finalize();
    if (IS("too_late"))
        msv_barrier(comm);
    return EXIT_SUCCESS;
}
