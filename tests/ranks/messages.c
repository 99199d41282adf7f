/* Messages, and the calls that finish requests. */
#include "support/ranks.h"
#include "support/trials.h"

#include <sched.h>

typedef struct ring {
    msv_comm *comm;
    int me, ranks, next, previous;
} ring;

static ring whole_ring(void) {
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    const int ranks = msv_size(world);
    return (ring){world, me, ranks, (me + 1) % ranks, (me + ranks - 1) % ranks};
}

static void random_shifts(void **state) {
    (void)state;
    for (int round = 0; round < 60; round++)
        for (operation what = DO_SEND; what < OPERATIONS; what++) {
            const trial_plan plan = trial_draw(test_random(), what, 16 << 10, msv_size(test_world()));
            assert_no_problem(trial_run(test_world(), &plan));
        }
}

static void around_the_eager_limits_and_rings(void **state) {
    (void)state;
    static const size_t edges[] = {8 << 10, 16 << 10, 64 << 10, 256 << 10, 512 << 10, 1 << 20};
    for (size_t i = 0; i < LENGTH_OF(edges); i++)
        for (operation what = DO_SEND; what < OPERATIONS; what++) {
            trial_plan plan = trial_draw(test_random(), what, 0, msv_size(test_world()));
            trial_plan_resize(&plan, plan.element, edges[i] + test_below(3) - 1);
            assert_no_problem(trial_run(test_world(), &plan));
        }
}

static const size_t mixed_sizes[] = {1 << 20, 0, 1, 70000, 40, 8193, 0, 300000, 24, 5000};

/* Two senders: rank 0's neighbour, and the rank most likely to be on another node. */
static void unknown_sizes_from_any_source_come_whole_and_in_order(void **state) {
    (void)state;
    const ring all = whole_ring();
    static uint8_t content[1 << 20];
    const bool sends = all.me == 1 || (all.me > 0 && all.me == all.ranks - 1);
    for (size_t i = 0; sends && i < LENGTH_OF(mixed_sizes); i++) {
        fill_bytes(content, mixed_sizes[i], dice_mix(all.me, i));
        msv_send(all.comm, msv_span(content, mixed_sizes[i]), 0, .tag = (int)i);
    }
    const size_t senders = all.me > 0 ? 0 : all.ranks > 2 ? 2 : (size_t)all.ranks - 1;
    size_t seen[2] = {0};
    msv_vec(uint8_t) got = {0};
    for (size_t k = 0; k < senders * LENGTH_OF(mixed_sizes); k++) {
        const msv_status status = msv_recv(all.comm, msv_into(&got), MSV_ANY, .tag = MSV_ANY);
        const size_t i = seen[status.source != 1]++;
        assert_int_equal(status.tag, i);
        assert_true(status.count == mixed_sizes[i] && got.len == mixed_sizes[i]);
        fill_bytes(content, got.len, dice_mix(status.source, i));
        assert_true(got.len == 0 || memcmp(got.data, content, got.len) == 0);
    }
    msv_vec_free(&got);
}

static void receives_match_in_the_order_posted(void **state) {
    (void)state;
    const ring all = whole_ring();
    enum { COUNT = LENGTH_OF(mixed_sizes) };
    static uint8_t content[1 << 20];
    fill_bytes(content, sizeof content, 1);
    msv_vec(uint8_t) got[COUNT] = {0};
    msv_request *pending[2 * COUNT];
    for (int i = 0; i < COUNT; i++)
        pending[i] = msv_irecv(all.comm, msv_into(&got[i]), i % 2 ? MSV_ANY : all.previous,
                               .tag = i % 3 ? 0 : MSV_ANY);
    for (int i = 0; i < COUNT; i++)
        pending[COUNT + i] = msv_isend(all.comm, msv_span(content, mixed_sizes[i]), all.next);
    for (int i = 2 * COUNT; i-- > 0;)
        msv_wait(&pending[i]);
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(got[i].len, mixed_sizes[i]);
        assert_true(got[i].len == 0 || memcmp(got[i].data, content, got[i].len) == 0);
        msv_vec_free(&got[i]);
    }
}

static void tags_select_out_of_order(void **state) {
    (void)state;
    const ring all = whole_ring();
    static const int tags[] = {0, 1, 32767, 32768, 1 << 24, INT_MAX};
    static int sent[LENGTH_OF(tags)][20000];
    msv_request *pending[LENGTH_OF(tags)];
    for (size_t i = 0; i < LENGTH_OF(tags); i++) {
        sent[i][0] = tags[i];
        pending[i] = msv_isend(all.comm, msv_span(sent[i], i % 2 ? 20000 : 1), all.next, .tag = tags[i]);
    }
    for (size_t i = LENGTH_OF(tags); i-- > 0;) {
        static int got[20000];
        const msv_status status = msv_recv(all.comm, msv_span(got, 20000), all.previous, .tag = tags[i]);
        assert_true(got[0] == tags[i] && status.tag == tags[i] && status.count == (i % 2 ? 20000 : 1));
    }
    msv_wait_all(pending, LENGTH_OF(tags));
}

/* Far more than any queue between two ranks holds, with the one that is wanted first at the back. */
static void the_last_of_many_pending_sends_can_be_received_first(void **state) {
    (void)state;
    const ring all = whole_ring();
    enum { COUNT = 1500 };
    static msv_request *pending[COUNT];
    static int sent[COUNT + 256];
    for (int i = 0; i < COUNT + 256; i++)
        sent[i] = i;
    for (int i = 0; i < COUNT; i++)
        pending[i] = msv_isend(all.comm, msv_span(sent + i, 256), all.next, .tag = i == COUNT - 1);
    for (int i = -1; i < COUNT - 1; i++) {
        int got[256];
        msv_recv(all.comm, msv_span(got, 256), all.previous, .tag = i < 0);
        assert_int_equal(got[255], (i + COUNT) % COUNT + 255);
    }
    msv_wait_all(pending, COUNT);
}

static void a_synchronous_send_waits_for_its_receive(void **state) {
    (void)state;
    const ring all = whole_ring();
    msv_request *pending = msv_issend(all.comm, msv_value(all.me), all.next);
    assert_int_equal(msv_probe(all.comm, all.previous).count, 1);
    msv_barrier(all.comm);
    assert_false(msv_test(&pending));
    msv_barrier(all.comm);
    int got = -1;
    msv_recv(all.comm, msv_one(got), all.previous);
    assert_int_equal(got, all.previous);
    assert_int_equal(msv_wait(&pending).count, 1);
    assert_null(pending);
}

static void a_probe_describes_and_leaves_the_message(void **state) {
    (void)state;
    const ring all = whole_ring();
    assert_false(msv_try_probe(all.comm, MSV_ANY, NULL, .tag = MSV_ANY));
    msv_barrier(all.comm);
    const double sent[5] = {1, 2, 3, 4, 5};
    msv_request *pending = msv_isend(all.comm, msv_span(sent, 5), all.next, .tag = 9);
    msv_status seen = {0};
    while (!msv_try_probe(all.comm, MSV_ANY, &seen, .tag = MSV_ANY))
        continue;
    assert_true(seen.source == all.previous && seen.tag == 9 && seen.count == 5 && seen.bytes == sizeof sent);
    assert_true(msv_count_as(float, seen) == 10 && msv_count_as(float[2], seen) == 5);
    assert_false(msv_try_probe(all.comm, all.previous, NULL));
    assert_int_equal(msv_probe(all.comm, all.previous, .tag = 9).count, 5);
    double got[6];
    assert_int_equal(msv_recv(all.comm, msv_bytes(got, sizeof got), seen.source, .tag = 9).count,
                     sizeof sent);
    assert_memory_equal(got, sent, sizeof sent);
    assert_false(msv_try_probe(all.comm, MSV_ANY, NULL, .tag = MSV_ANY));
    msv_wait(&pending);
}

static void nobody_is_at_the_ends_of_a_chain(void **state) {
    (void)state;
    const ring all = whole_ring();
    const int right = all.next > all.me ? all.next : MSV_NOBODY;
    const int left = all.me > 0 ? all.previous : MSV_NOBODY;
    int value = all.me;
    const msv_status status = msv_sendrecv(all.comm, msv_one(value), right, msv_one(value), left);
    assert_true(status.source == left && status.count == (all.me > 0) && value == (all.me ? all.me - 1 : 0));

    msv_vec(int) got = {0};
    msv_vec_push(&got, 1);
    msv_request *pending[] = {msv_issend(all.comm, msv_one(value), MSV_NOBODY),
                              msv_irecv(all.comm, msv_into(&got), MSV_NOBODY)};
    assert_true(msv_test_all(pending, 2));
    assert_int_equal(got.len, 0);
    assert_int_equal(msv_ssend(all.comm, msv_one(value), MSV_NOBODY).error, MSV_OK);
    assert_int_equal(msv_probe(all.comm, MSV_NOBODY).count, 0);
    msv_vec_free(&got);
}

static void each_side_of_a_sendrecv_has_its_tag(void **state) {
    (void)state;
    const ring all = whole_ring();
    int got = -1;
    const msv_status status = msv_sendrecv(all.comm, msv_value(all.me), all.next, msv_one(got), all.previous,
                                           .send_tag = 10 + all.me, .recv_tag = 10 + all.previous);
    assert_true(got == all.previous && status.tag == 10 + all.previous);
}

static void a_blocking_send_to_oneself_arrives(void **state) {
    (void)state;
    const ring all = whole_ring();
    static uint8_t content[1 << 20];
    msv_vec(uint8_t) got = {0};
    for (size_t i = 0; i < 4; i++) {
        fill_bytes(content, mixed_sizes[i], i);
        msv_send(all.comm, msv_span(content, mixed_sizes[i]), all.me);
    }
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(msv_recv(all.comm, msv_into(&got), MSV_ANY).source, all.me);
        fill_bytes(content, mixed_sizes[i], i);
        assert_true(got.len == mixed_sizes[i] && memcmp(got.data, content, got.len) == 0);
    }
    msv_vec_free(&got);
}

static void a_cancelled_receive_takes_nothing(void **state) {
    (void)state;
    const ring all = whole_ring();
    int got[3] = {-1, -1, -1};
    msv_request *unwanted = msv_irecv(all.comm, msv_one(got[0]), MSV_ANY);
    assert_true(msv_cancel(&unwanted).cancelled);
    assert_null(unwanted);
    msv_request *matched = msv_irecv(all.comm, msv_one(got[1]), all.previous);
    msv_barrier(all.comm);
    msv_request *sent = msv_isend(all.comm, msv_value(1), all.next);
    msv_sendrecv(all.comm, msv_value(2), all.next, msv_one(got[2]), all.previous);
    const msv_status status = msv_cancel(&matched);
    assert_true(!status.cancelled && status.count == 1);
    assert_true(got[0] == -1 && got[1] == 1 && got[2] == 2);
    msv_wait(&sent);
}

static void null_requests_are_skipped(void **state) {
    (void)state;
    msv_request *none[3] = {NULL};
    size_t indices[3];
    assert_int_equal(msv_wait(&none[0]).error, MSV_OK);
    assert_false(msv_cancel(&none[0]).error);
    assert_true(msv_test(&none[0]) && msv_test_all(none, 3) && msv_test_all(NULL, 0));
    assert_true(msv_wait_all(none, 3) == MSV_OK && msv_wait_all(NULL, 0) == MSV_OK);
    assert_true(msv_wait_any(none, 3) == MSV_NO_INDEX && msv_test_any(none, 3) == MSV_NO_INDEX);
    assert_true(msv_wait_some(none, 3, indices) == 0 && msv_test_some(none, 3, indices) == 0);
}

static void waits_finish_what_is_ready_and_no_more(void **state) {
    (void)state;
    const ring all = whole_ring();
    int got[5];
    msv_request *pending[6] = {NULL};
    for (int i = 1; i < 5; i++)
        pending[i] = msv_irecv(all.comm, msv_one(got[i]), all.me, .tag = i);
    size_t indices[6];
    msv_status statuses[6];
    assert_true(msv_test_any(pending, 6) == MSV_NO_INDEX && msv_test_some(pending, 6, indices) == 0);

    msv_send(all.comm, msv_value(30), all.me, .tag = 3);
    assert_false(msv_test_all(pending, 6));
    assert_non_null(pending[3]);
    assert_int_equal(msv_wait_any(pending, 6, .status = statuses), 3);
    assert_true(!pending[3] && statuses[0].tag == 3 && got[3] == 30);

    msv_send(all.comm, msv_value(40), all.me, .tag = 4);
    msv_send(all.comm, msv_value(10), all.me, .tag = 1);
    assert_int_equal(msv_wait_some(pending, 6, indices, .status = statuses), 2);
    assert_true(indices[0] + indices[1] == 5 && pending[2] && got[1] == 10 && got[4] == 40);
    assert_true(statuses[0].tag == (int)indices[0] && statuses[1].tag == (int)indices[1]);

    msv_send(all.comm, msv_value(20), all.me, .tag = 2);
    assert_true(msv_test_all(pending, 6, .status = statuses));
    assert_true(!pending[2] && statuses[2].tag == 2 && got[2] == 20);
}

/* Each rank's large message can finish only while it waits on another communicator. */
static void requests_advance_in_any_wait(void **state) {
    (void)state;
    const ring all = whole_ring();
    msv_comm *other = msv_dup(all.comm);
    static char sent[1 << 20], got[1 << 20];
    sent[sizeof sent - 1] = 1;
    msv_request *pending = all.me % 2 ? msv_irecv(all.comm, msv_one(got), all.previous) : NULL;
    if (all.me % 2 == 0 && all.next > all.me)
        msv_ssend(all.comm, msv_one(sent), all.next);
    /* An unchecked blocking collective waits inside MPI. */
    msv_request *started = collectives_are_checked() ? NULL : msv_ibarrier(other);
    if (started)
        msv_wait(&started);
    else
        msv_barrier(other);
    msv_wait(&pending);
    assert_int_equal(got[sizeof got - 1], all.me % 2);
    msv_comm_free(other);
}

/* Calls on a communicator of one rank never have to wait. */
static void requests_advance_in_calls_that_do_not_wait(void **state) {
    (void)state;
    const ring all = whole_ring();
    msv_comm *alone = msv_split(all.comm, all.me);
    for (int way = 0; way < 3; way++) {
        int got = -1;
        msv_request *pending[2] = {msv_irecv(all.comm, msv_one(got), all.previous),
                                   msv_issend(all.comm, msv_value(all.me), all.next)};
        const double deadline = msv_time() + 30;
        while (*(volatile int *)&got < 0 && msv_time() < deadline) {
            msv_request *done = way == 2 ? msv_ibarrier(alone) : NULL;
            msv_wait(&done);
            if (way == 0)
                msv_barrier(alone);
            if (way == 1)
                msv_send(alone, MSV_NONE, MSV_NOBODY);
            (void)sched_yield();
        }
        assert_int_equal(got, all.previous);
        msv_wait_all(pending, 2);
    }
    msv_comm_free(alone);
}

RANK_TESTS(messages, cmocka_unit_test(random_shifts), cmocka_unit_test(around_the_eager_limits_and_rings),
           cmocka_unit_test(unknown_sizes_from_any_source_come_whole_and_in_order),
           cmocka_unit_test(receives_match_in_the_order_posted), cmocka_unit_test(tags_select_out_of_order),
           cmocka_unit_test(the_last_of_many_pending_sends_can_be_received_first),
           cmocka_unit_test(a_synchronous_send_waits_for_its_receive),
           cmocka_unit_test(a_probe_describes_and_leaves_the_message),
           cmocka_unit_test(nobody_is_at_the_ends_of_a_chain),
           cmocka_unit_test(each_side_of_a_sendrecv_has_its_tag),
           cmocka_unit_test(a_blocking_send_to_oneself_arrives),
           cmocka_unit_test(a_cancelled_receive_takes_nothing), cmocka_unit_test(null_requests_are_skipped),
           cmocka_unit_test(waits_finish_what_is_ready_and_no_more),
           cmocka_unit_test(requests_advance_in_any_wait),
           cmocka_unit_test(requests_advance_in_calls_that_do_not_wait));
