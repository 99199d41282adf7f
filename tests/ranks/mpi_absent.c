/* What is pending finishes while its rank sits in raw MPI. An absent rank enters a raw barrier before its
 * wait, and the others only after theirs, so each of these hangs if it does not. */
#include "support/ranks.h"
#include "support/trials.h"
#include "support/workload.h"

#include <missive/mpi.h>

enum { WORDS = 1 << 17 };
static uint64_t sent[2 * WORDS], got[2 * WORDS];

static void barrier_if(bool condition) {
    if (condition)
        MPI_Barrier(MPI_COMM_WORLD);
}

/* The most ranks among which everything advances without its rank. */
static msv_comm *helped_ranks(void) {
    msv_comm *world = test_world();
    if (msv_thread_level() == MSV_THREADS_MULTIPLE)
        return msv_dup(world);
    msv_comm *node = msv_split_node(world);
    msv_comm *helped = msv_split(node, strcmp(msv_transport(node), "node") == 0 ? 0 : msv_rank(node));
    msv_comm_free(node);
    return helped;
}

/* MPI is given only so many pieces at once, which the default limit makes gibibytes. */
static void skip_if_split(void) {
    if (getenv("MISSIVE_SPLIT_BYTES"))
        skip();
}

static void fill_words(int rank, size_t words) {
    for (size_t i = 0; i < words; i++) {
        sent[i] = (uint64_t)rank << 32 | i;
        got[i] = 0;
    }
}

static void assert_words(const uint64_t *words, int rank, size_t count, size_t stride) {
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += words[i] != ((uint64_t)rank << 32 | i * stride);
    assert_int_equal(wrong, 0);
}

static void a_receive_finishes(void **state) {
    (void)state;
    msv_comm *comm = helped_ranks();
    const int me = msv_rank(comm);
    const int last = msv_size(comm) - 1;
    for (size_t words = 1; words <= 25000; words *= 25000) {
        fill_words(me, words);
        msv_request *pending = me == last ? msv_irecv(comm, msv_span(got, words), 0) : NULL;
        if (me == 0)
            msv_ssend(comm, msv_span(sent, words), last);
        barrier_if(true);
        msv_wait(&pending);
        assert_words(got, 0, me == last ? words : 0, 1);
    }
    msv_comm_free(comm);
}

static void send_and_leave(size_t stride, void (*leave)(void)) {
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    const int last = msv_size(world) - 1;
    msv_layout *layout = msv_layout_strided(uint64_t, WORDS, 1, stride);
    fill_words(me, stride * WORDS);
    const msv_buffer source = stride == 1 ? msv_span(sent, WORDS) : msv_view(sent, layout);
    msv_request *pending = me == 0 ? msv_isend(world, source, last) : NULL;
    if (me == last)
        msv_recv(world, msv_span(got, WORDS), 0);
    leave();
    msv_wait(&pending);
    assert_words(got, 0, me == last ? WORDS : 0, stride);
    msv_layout_free(layout);
}

static void enter_barrier(void) {
    barrier_if(true);
}

static void wrap_the_world(void) {
    msv_comm_free(msv_from_mpi(MPI_COMM_WORLD));
}

static void a_send_finishes_between_nodes_too(void **state) {
    (void)state;
    skip_if_split();
    send_and_leave(1, enter_barrier);
    send_and_leave(2, enter_barrier);
    send_and_leave(1, wrap_the_world);
}

static void leave_pending(msv_comm *comm, const trial_plan *plans, size_t count, int absent) {
    trial calls[3];
    for (size_t i = 0; i < count; i++) {
        trial_plan plan = plans[i];
        plan.nonblocking = true;
        trial_prepare(&calls[i], comm, &plan);
        trial_start(&calls[i]);
    }
    barrier_if(msv_rank(comm) == absent);
    for (size_t i = count; i-- > 0;) {
        trial_wait(&calls[i]);
        assert_no_problem(trial_check(&calls[i]));
        trial_close(&calls[i]);
    }
    barrier_if(msv_rank(comm) != absent);
}

static void each_collective_finishes(void **state) {
    (void)state;
    msv_comm *comm = helped_ranks();
    for (operation what = DO_BARRIER; what < DO_SEND; what++)
        for (size_t bytes = 8; bytes <= 20000; bytes *= 2500) {
            const trial_plan plan = workload_plan(comm, what, bytes, test_random());
            leave_pending(comm, &plan, 1, (int)test_below(64) % msv_size(comm));
        }
    msv_comm_free(comm);
}

static void queued_collectives_finish(void **state) {
    (void)state;
    msv_comm *comm = helped_ranks();
    const trial_plan plans[] = {workload_plan(comm, DO_BCAST, 1 << 20, 1),
                                workload_plan(comm, DO_ALLREDUCE, 300000, 2),
                                workload_plan(comm, DO_ALLGATHERV, 8, 3)};
    leave_pending(comm, plans, LENGTH_OF(plans), plans[0].root);
    leave_pending(comm, plans, LENGTH_OF(plans), (plans[0].root + 1) % msv_size(comm));
    msv_comm_free(comm);
}

static void a_batch_finishes_with_one_rank_present(void **state) {
    (void)state;
    msv_comm *comm = helped_ranks();
    const int me = msv_rank(comm);
    for (size_t words = 1; words <= 20000; words *= 20000) {
        int ranks = 0;
        fill_words(me, words);
        msv_batch *batch = msv_batch_new(comm);
        msv_batch_allreduce(batch, msv_value(1), msv_one(ranks), MSV_SUM);
        msv_batch_allreduce(batch, msv_span(sent, words), msv_span(got, words), MSV_MAX);
        msv_request *pending = msv_batch_start(batch);
        barrier_if(me != 0);
        msv_wait(&pending);
        barrier_if(me == 0);
        assert_int_equal(ranks, msv_size(comm));
        assert_words(got, ranks - 1, words, 1);
        msv_batch_free(batch);
    }
    msv_comm_free(comm);
}

static int next_rank(void) {
    return (msv_rank(test_world()) + 1) % msv_size(test_world());
}

/* Each rank needs every `stride`-th point of the next one's. */
static msv_plan *plan_ring(int points, int stride) {
    msv_vec(int) owned = {0}, needed = {0};
    for (int i = 0; i < points * stride; i++)
        msv_vec_push(&owned, msv_rank(test_world()) * points * stride + i);
    for (int i = 0; i < points; i++)
        msv_vec_push(&needed, (next_rank() * points + i) * stride);
    msv_plan *plan = msv_plan_ghosts(test_world(), msv_of(owned), msv_of(needed));
    msv_vec_free(&owned);
    msv_vec_free(&needed);
    return plan;
}

static void run_without_rank_0(msv_plan *plan, size_t points, size_t stride) {
    const int me = msv_rank(test_world());
    fill_words(me, points * stride);
    assert_int_equal(msv_plan_begin(plan, msv_span(sent, points * stride), .to = msv_span(got, points)).error,
                     MSV_OK);
    barrier_if(me == 0);
    assert_int_equal(msv_plan_end(plan).error, MSV_OK);
    barrier_if(me != 0);
    assert_words(got, next_rank(), points, stride);
}

static void a_plan_finishes_between_nodes_too(void **state) {
    (void)state;
    skip_if_split();
    static const struct { int points, stride; } shapes[] = {{4, 2}, {20000, 1}, {20000, 2}};
    for (size_t i = 0; i < LENGTH_OF(shapes); i++) {
        msv_plan *plan = plan_ring(shapes[i].points, shapes[i].stride);
        for (int run = 0; run < 2; run++)
            run_without_rank_0(plan, (size_t)shapes[i].points, (size_t)shapes[i].stride);
        msv_plan_free(plan);
    }
}

/* The last rank's run is wrong. It sends to the rank before it, and gets from rank 0. */
static void spoil_a_run(msv_plan *plan, size_t points, size_t width, size_t length, bool is_absent) {
    msv_comm *world = test_world();
    const int behind_last = msv_size(world) - 1 - msv_rank(world);
    if (behind_last > 0) {
        width = 1;
        length = points;
    }
    msv_code error =
        msv_plan_begin(plan, msv_span(sent, length), .to = msv_span(got, length), .width = width).error;
    /* Between nodes, a long message of a size that its receiver does not expect is a receive like any other.
     */
    const bool is_helped = points < 100 || msv_thread_level() == MSV_THREADS_MULTIPLE ||
                           strcmp(msv_transport(world), "node") == 0;
    barrier_if(is_helped && is_absent);
    error = error ? error : msv_plan_end(plan).error;
    barrier_if(is_helped && !is_absent);
    assert_int_equal(error != MSV_OK, behind_last <= 1);
    msv_error_clear(world);
}

static void a_plan_survives_a_wrong_run(void **state) {
    (void)state;
    skip_if_split();
    msv_comm *world = test_world();
    if (msv_size(world) == 1)
        skip();
    for (size_t points = 4; points <= 20000; points *= 5000) {
        msv_plan *plan = plan_ring((int)points, 1);
        msv_on_error(world, MSV_ERRORS_RETURN);
        for (int absent = 0; absent < 2; absent++) {
            const bool is_absent = msv_rank(world) == msv_size(world) - 1 - absent;
            spoil_a_run(plan, points, 1, points - 1, is_absent);
            run_without_rank_0(plan, points, 1);
            spoil_a_run(plan, points, 2, 2 * points, is_absent);
            run_without_rank_0(plan, points, 1);
        }
        msv_plan_free(plan);
    }
}

RANK_TESTS(absent, cmocka_unit_test(a_receive_finishes), cmocka_unit_test(a_send_finishes_between_nodes_too),
           cmocka_unit_test(each_collective_finishes), cmocka_unit_test(queued_collectives_finish),
           cmocka_unit_test(a_batch_finishes_with_one_rank_present),
           cmocka_unit_test(a_plan_finishes_between_nodes_too),
           cmocka_unit_test(a_plan_survives_a_wrong_run));
