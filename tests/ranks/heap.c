/* What calls take from the heap, as the allocator hook sees it. */
#include "model/ledger.h"
#include "support/ranks.h"
#include "support/trials.h"

static ledger account;

static int open_account(void **state) {
    (void)state;
    ledger_open(&account);
    return 0;
}

static int close_account(void **state) {
    (void)state;
    ledger_close();
    return 0;
}

static void vectors_double_and_keep_their_content(void **state) {
    (void)state;
    msv_vec(size_t) squares = {0};
    for (size_t i = 0; i < 10000; i++)
        assert_true(msv_vec_push(&squares, i * i));
    assert_in_range(account.requests, 1, 16);
    assert_true(msv_vec_reserve(&squares, 50000) && msv_vec_reserve(&squares, 1));
    assert_true(squares.len == 10000 && squares.cap >= 50000);
    while (squares.len < squares.cap)
        msv_vec_push(&squares, squares.data[squares.len - 10000]);
    msv_vec_push(&squares, squares.data[3]);
    assert_int_equal(squares.data[squares.len - 1], 9);
    for (size_t i = 0; i < 50000; i++)
        assert_int_equal(squares.data[i], (i % 10000) * (i % 10000));
    msv_vec_free(&squares);
    assert_true(!squares.data && !squares.len && !squares.cap && account.blocks == 0);
    msv_vec_free(&squares);
}

static void vectors_align_their_elements(void **state) {
    (void)state;
    typedef struct {
        _Alignas(256) int value;
    } line;
    msv_vec(line) mine = {0}, all = {0};
    msv_vec_push(&mine, {7});
    msv_allgather(test_world(), msv_of(mine), msv_into(&all));
    assert_true((uintptr_t)mine.data % 256 == 0 && (uintptr_t)all.data % 256 == 0);
    assert_int_equal(all.data[all.len - 1].value, 7);
    msv_vec_free(&mine);
    msv_vec_free(&all);
}

static void a_vector_that_cannot_grow_is_unchanged(void **state) {
    (void)state;
    msv_on_error(NULL, MSV_ERRORS_RETURN);
    msv_vec(double) values = {0};
    do
        msv_vec_push(&values, 1.5);
    while (values.len < values.cap);
    const size_t length = values.len;
    assert_false(msv_vec_reserve(&values, SIZE_MAX / 4));
    assert_error(NULL, MSV_ERR_MEMORY, __FILE__);
    ledger_refuse(&account, 1, true);
    assert_false(msv_vec_push(&values, 2.5));
    assert_error(NULL, MSV_ERR_MEMORY, "msv_vec_push");
    assert_true(values.len == length && values.data[length - 1] == 1.5);
    msv_vec_free(&values);
}

static void a_loop_fills_a_vector_in_one_storage(void **state) {
    (void)state;
    static const int mine[5000];
    msv_vec(int) all = {0};
    msv_allgatherv(test_world(), msv_span(mine, 5000), msv_into(&all));
    const int *storage = all.data;
    for (size_t count = 0; count <= 5000; count += 2500) {
        msv_allgatherv(test_world(), msv_span(mine, count), msv_into(&all));
        assert_true(all.data == storage && all.len == count * msv_size(test_world()));
    }
    msv_vec_free(&all);
}

static size_t allocations_of(const trial_plan *plan) {
    trial call;
    trial_prepare(&call, test_world(), plan);
    msv_barrier(test_world());
    const size_t before = account.requests;
    trial_start(&call);
    trial_wait(&call);
    const size_t made = account.requests - before;
    assert_no_problem(trial_check(&call));
    trial_close(&call);
    return made;
}

static void warm_calls_of_up_to_1_KiB_allocate_nothing(void **state) {
    (void)state;
    msv_comm *world = test_world();
    if (strstr(msv_transport(world), "mpi"))
        skip();
    static const size_t sizes[] = {8, 200, 1024};
    for (operation what = DO_BARRIER; what < OPERATIONS; what++)
        for (size_t i = 0; i < 2 * LENGTH_OF(sizes); i++) {
            trial_plan plan = trial_draw(test_random(), what, 0, msv_size(world));
            plan.op = MSV_SUM;
            plan.nonblocking = i % 2;
            plan.send_form = plan.recv_form = FORM_SPAN;
            plan.placing = PLACE_APART;
            plan.fixed_outputs = true;
            trial_plan_resize(&plan, element_named("double"), sizes[i / 2]);
            /* Whether a message beats its receive differs from run to run, and each way warms up once. */
            size_t allocating = 0;
            for (int run = 0; run < 3; run++)
                allocating += allocations_of(&plan) > 0;
            if (allocating == 3)
                fail_msg("%s of %zu bytes allocates each time", operations[what].name, sizes[i / 2]);
        }
}

/* Rank 0 is inside Missive all the while, and wants something else. */
static void outrun(size_t bytes, size_t messages) {
    msv_comm *world = test_world();
    const int last = msv_size(world) - 1;
    static char content[1 << 16];
    account.peak_bytes = account.bytes;
    const ptrdiff_t before = account.bytes;
    for (size_t i = 0; msv_rank(world) == last && i < messages; i++) {
        content[0] = (char)i;
        msv_send(world, msv_span(content, bytes), 0);
    }
    if (msv_rank(world) == 0) {
        for (const double end = msv_time() + 0.03; msv_time() < end;)
            assert_false(msv_try_probe(world, last, NULL, .tag = 1));
        for (size_t i = 0; i < messages; i++) {
            msv_recv(world, msv_span(content, bytes), last);
            assert_int_equal(content[0], (char)i);
        }
    }
    msv_barrier(world);
    assert_in_range(account.peak_bytes - before, 0, 2 << 20);
}

static void a_sender_that_outruns_its_receiver_waits(void **state) {
    (void)state;
    if (msv_size(test_world()) == 1)
        skip();
    outrun(1, 40000);
    outrun(4000, 2000);
    outrun(1 << 16, 100);
}

#define COUNTED(test) cmocka_unit_test_setup_teardown(test, open_account, close_account)

RANK_TESTS(heap, COUNTED(vectors_double_and_keep_their_content), COUNTED(vectors_align_their_elements),
           COUNTED(a_vector_that_cannot_grow_is_unchanged), COUNTED(a_loop_fills_a_vector_in_one_storage),
           COUNTED(warm_calls_of_up_to_1_KiB_allocate_nothing),
           COUNTED(a_sender_that_outruns_its_receiver_waits));
