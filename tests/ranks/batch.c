/* Batches, against the collectives that they stand for. */
#include "support/exact.h"
#include "support/ranks.h"

#include <stdlib.h>
#include <string.h>

static int me(void) {
    return msv_rank(test_world());
}

static int ranks(void) {
    return msv_size(test_world());
}

static msv_status run_or_start(msv_batch *batch, bool blocking) {
    if (blocking)
        return msv_batch_run(batch);
    msv_request *pending = msv_batch_start(batch);
    return msv_wait(&pending);
}

static void a_kept_batch_reads_new_values_in_each_run(void **state) {
    (void)state;
    double dt = 0;
    uint8_t small = 0;
    uint8_t wrapped = 0;
    int truth = 0;
    int ones = 0;
    char word[3] = "";
    msv_vec(int) all = {0};
    msv_vec(double) history = {0};
    msv_batch *batch = msv_batch_new(test_world());
    msv_batch_allreduce(batch, msv_one(small), msv_one(wrapped), MSV_SUM);
    msv_batch_allreduce(batch, msv_one(dt), msv_one(dt), MSV_MIN);
    msv_batch_bcast(batch, msv_one(word), .root = ranks() - 1);
    msv_batch_allgather(batch, msv_one(truth), msv_into(&all));
    msv_batch_allreduce(batch, msv_one(truth), msv_one(truth), MSV_LOR);
    msv_batch_allreduce(batch, msv_one(dt), msv_append(&history), MSV_MAX);
    msv_batch_allreduce(batch, msv_value(1), msv_one(ones), MSV_SUM);
    for (int step = 0; step < 6; step++) {
        dt = step + me();
        small = 200;
        truth = step * me() + step;
        word[1] = (char)(step + me());
        const msv_status status = run_or_start(batch, step % 2);
        assert_int_equal(status.count, 6 + ranks());
        assert_int_equal(wrapped, 200 * ranks() % 256);
        assert_same_double(dt, step);
        assert_int_equal(word[1], step + ranks() - 1);
        assert_int_equal(truth, step != 0);
        assert_int_equal(ones, ranks());
        assert_int_equal(all.len, ranks());
        for (int rank = 0; rank < ranks(); rank++)
            assert_int_equal(all.data[rank], step * rank + step);
        assert_int_equal(history.len, step + 1);
        assert_same_double(history.data[step], step + ranks() - 1);
    }
    msv_batch_free(batch);
    msv_vec_free(&all);
    msv_vec_free(&history);
}

/* x -> a x + b. Composing these does not commute. */
typedef struct line {
    uint64_t a, b;
} line;

static void compose(const void *left, void *right, size_t count, void *context) {
    const line *first = left;
    line *second = right;
    assert_ptr_equal(context, test_world());
    for (size_t i = 0; i < count; i++)
        second[i] = (line){first[i].a * second[i].a, first[i].b * second[i].a + second[i].b};
}

enum { ITEMS = 12, LONGEST = 320, ROOM = LONGEST * 16 * 2 };

/* One random operation, with a copy of its buffers for the batch and one for the call of its own. */
typedef struct operation {
    _Alignas(16) char send[ROOM];
    char *recv[2];
    int16_t owners[2][LONGEST];
    int8_t index[LONGEST];
} operation;

static msv_buffer spread(void *data, size_t count, msv_type type, const msv_layout *every_other) {
    if (every_other)
        return msv_view((int32_t *)data, every_other);
    return msv_buffer_make(MSV_FORM_SPAN, data, count, type, false);
}

static void queue_and_call(msv_batch *batch, operation *o, size_t room, size_t longest) {
    const msv_type types[] = {msv_type_of(int8_t), msv_type_of(uint16_t), msv_type_of(int32_t),
                              msv_type_of(uint64_t)};
    msv_comm *world = test_world();
    const size_t choice = test_below(4);
    const size_t count = test_below(longest + 1);
    const int root = (int)test_below((size_t)ranks());
    const msv_op op = (msv_op)test_between(MSV_SUM, MSV_CUSTOM);
    const msv_type type = op == MSV_CUSTOM ? msv_type_of(line) : types[test_below(4)];
    const bool indexed = test_below(2);
    /* Each rank decides for itself whether to use views. */
    const uint64_t key = test_random() + (uint64_t)me();
    const bool strided = type.size == 4 && test_hash(key) % 2;
    const size_t arriving = choice == 0 ? count * (size_t)ranks() : count;
    msv_layout *out = strided ? msv_layout_strided(int32_t, count, 1, 2) : NULL;
    msv_layout *in = strided ? msv_layout_strided(int32_t, arriving, 1, 2) : NULL;
    test_fill(o->send, sizeof o->send, key);
    test_fill(o->index, sizeof o->index, key + 99);
    memset(o->owners, 0, sizeof o->owners);

    const msv_buffer send = spread(o->send, count, type, out);
    for (int alone = 0; alone < 2; alone++) {
        test_fill(o->recv[alone], room, key + 7);
        const msv_buffer recv = spread(o->recv[alone], arriving, type, in);
        msv_reduce_options options = {.root = choice == 2 ? root : 0};
        if (op == MSV_CUSTOM) {
            options.combine = compose;
            options.context = world;
        } else if (op >= MSV_MINLOC) {
            options.owners = msv_span(o->owners[alone], count);
            options.index = indexed ? msv_span(o->index, count) : MSV_NONE;
        }
        if (choice == 0 && alone)
            msv_allgather(world, send, recv);
        else if (choice == 0)
            msv_batch_allgather(batch, send, recv);
        else if (choice == 1 && alone)
            msv_bcast(world, recv, .root = root);
        else if (choice == 1)
            msv_batch_bcast(batch, recv, .root = root);
        else if (alone)
            (choice == 2 ? msv_reduce_at : msv_allreduce_at)(world, send, recv, op, &options, MSV_HERE);
        else
            (choice == 2 ? msv_batch_reduce_at : msv_batch_allreduce_at)(batch, send, recv, op, &options,
                                                                         MSV_HERE);
    }
    msv_layout_free(out);
    msv_layout_free(in);
}

static void any_mix_equals_the_separate_calls(void **state) {
    (void)state;
    static operation operations[ITEMS];
    const size_t room = ROOM * (size_t)ranks();
    char *memory = malloc(room * 2 * ITEMS);
    assert_non_null(memory);
    msv_batch *batch = msv_batch_new(test_world());
    for (int round = 0; round < 40; round++) {
        const size_t count = round ? test_below(ITEMS + 1) : 0;
        for (size_t i = 0; i < count; i++) {
            operations[i].recv[0] = memory + 2 * i * room;
            operations[i].recv[1] = memory + (2 * i + 1) * room;
            queue_and_call(batch, &operations[i], room, round % 2 ? 3 : round % 4 ? LONGEST / 8 : LONGEST);
        }
        run_or_start(batch, test_below(2));
        for (size_t i = 0; i < count; i++) {
            assert_memory_equal(operations[i].recv[0], operations[i].recv[1], room);
            assert_memory_equal(operations[i].owners[0], operations[i].owners[1],
                                sizeof operations[i].owners[0]);
        }
        msv_batch_clear(batch);
    }
    msv_batch_free(batch);
    free(memory);
}

static void a_batch_can_grow_between_runs(void **state) {
    (void)state;
    int copies[40] = {0};
    int sums[40] = {0};
    msv_batch *batch = msv_batch_new(test_world());
    for (int count = 0; count < 40; count++) {
        msv_batch_bcast(batch, msv_one(copies[count]), .root = count % ranks());
        msv_batch_allreduce(batch, msv_value(count), msv_one(sums[count]), MSV_SUM);
        for (int i = 0; i <= count; i++)
            copies[i] = 100 * count + me();
        msv_batch_run(batch);
        for (int i = 0; i <= count; i++) {
            assert_int_equal(copies[i], 100 * count + i % ranks());
            assert_int_equal(sums[i], i * ranks());
        }
    }
    msv_batch_free(batch);
}

static void *count_and_allocate(size_t bytes, size_t alignment, void *context) {
    ++*(int *)context;
    return aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
}

static void release(void *block, void *context) {
    (void)context;
    free(block);
}

static void a_warm_batch_allocates_nothing(void **state) {
    (void)state;
    int allocations = 0;
    int sum = 0;
    msv_vec(int) all = {0};
    msv_batch *batch = msv_batch_new(test_world());
    for (int round = 0; round < 10; round++) {
        if (round == 2)
            msv_set_allocator(&(msv_allocator){count_and_allocate, release, &allocations});
        msv_batch_clear(batch);
        msv_batch_allreduce(batch, msv_value(round), msv_one(sum), MSV_SUM);
        msv_batch_allgather(batch, msv_value(round), msv_into(&all));
        run_or_start(batch, false);
        run_or_start(batch, true);
    }
    msv_set_allocator(NULL);
    assert_int_equal(allocations, 0);
    assert_int_equal(sum, 9 * ranks());
    msv_batch_free(batch);
    msv_vec_free(&all);
}

static void values_survive_the_growth_of_a_large_batch(void **state) {
    (void)state;
    enum { COUNT = 10000 };
    static int64_t sums[COUNT];
    msv_batch *batch = msv_batch_new(test_world());
    for (int64_t i = 0; i < COUNT; i++)
        msv_batch_allreduce(batch, msv_value(i), msv_one(sums[i]), i % 2 ? MSV_SUM : MSV_MAX);
    msv_batch_run(batch);
    for (int64_t i = 0; i < COUNT; i++)
        assert_int_equal(sums[i], i % 2 ? i * ranks() : i);
    msv_batch_free(batch);
}

static void batches_overlap_each_other_and_exact_sums_join_in(void **state) {
    (void)state;
    msv_comm *world = test_world();
    double x[50];
    test_seed((uint64_t)me());
    test_random_terms(x, 50, -60, 60);
    const msv_buffer terms = msv_span(x, 50 - me() % 50);
    const double sum = msv_sum_exact(world, terms);
    const double dot = msv_dot_exact(world, terms, terms);

    double got[2] = {0};
    float narrow = 0;
    char odd_byte = 0;
    msv_batch *batches[2] = {msv_batch_new(world), msv_batch_new(world)};
    msv_batch_bcast(batches[0], msv_bytes(&odd_byte, 1));
    msv_batch_sum_exact(batches[0], terms, msv_one(got[0]));
    msv_batch_dot_exact(batches[1], terms, terms, msv_one(got[1]));
    msv_batch_sum_exact(batches[1], me() ? MSV_NONE : msv_span(((double[]){1, 0x1p-24, 0x1p-100}), 3),
                        msv_one(narrow));
    msv_request *pending[2] = {msv_batch_start(batches[0]), NULL};
    pending[1] = msv_batch_start(batches[1]);
    memset(x, 0, sizeof x);
    msv_barrier(world);
    msv_wait(&pending[1]);
    assert_same_double(narrow, 1 + 0x1p-23);
    msv_wait(&pending[0]);
    assert_same_double(got[0], sum);
    assert_same_double(got[1], dot);
    msv_batch_free(batches[0]);
    msv_batch_free(batches[1]);
}

static void in_place_forms_and_untyped_ranks(void **state) {
    (void)state;
    int *all = calloc((size_t)ranks(), sizeof *all);
    assert_non_null(all);
    double pair[2] = {me(), 5};
    all[me()] = 10 + me();
    msv_batch *batch = msv_batch_new(test_world());
    msv_batch_allgather(batch, msv_one(all[me()]), msv_span(all, ranks()));
    msv_batch_bcast(batch, me() % 2 ? msv_span(pair, 2) : msv_bytes(pair, sizeof pair));
    msv_batch_reduce(batch, msv_value(2), me() ? MSV_NONE : msv_one(all[0]), MSV_SUM);
    msv_batch_run(batch);
    assert_int_equal(all[0], me() ? 10 : 2 * ranks());
    for (int rank = 1; rank < ranks(); rank++)
        assert_int_equal(all[rank], 10 + rank);
    assert_same_double(pair[0], 0);
    msv_batch_free(batch);
    free(all);
}

static void expect(msv_code got, msv_code code, const char *words) {
    assert_int_equal(got, code);
    if (!strstr(msv_error_text(test_world()), words) || !strstr(msv_error_text(test_world()), "batch.c:"))
        fail_msg("no \"%s\" and site in: %s", words, msv_error_text(test_world()));
}

static void bad_operations_are_refused_when_queued(void **state) {
    (void)state;
    int whole[4] = {0};
    double real = 0;
    const int fixed = 0;
    msv_vec(int) vector = {0};
    msv_vec_push(&vector, 1);
    msv_on_error(test_world(), MSV_ERRORS_RETURN);
    msv_batch *b = msv_batch_new(test_world());
    expect(msv_batch_allreduce(b, msv_one(real), msv_one(real), MSV_BOR), MSV_ERR_TYPE, "double");
    expect(msv_batch_allreduce(b, msv_one(real), msv_one(real), (msv_op)77), MSV_ERR_ARGUMENT, "77");
    expect(msv_batch_allreduce(b, msv_one(real), msv_one(real), MSV_CUSTOM), MSV_ERR_ARGUMENT, "combine");
    expect(msv_batch_allreduce(b, msv_one(real), msv_span(whole, 2), MSV_SUM), MSV_ERR_TYPE, "int32_t");
    expect(msv_batch_allreduce(b, msv_span(whole, 2), msv_one(whole[3]), MSV_SUM), MSV_ERR_TRUNCATE, "2 x");
    expect(msv_batch_allreduce(b, msv_span(whole, 2), msv_span(whole + 1, 2), MSV_SUM), MSV_ERR_OVERLAP,
           "overlap");
    expect(msv_batch_allreduce(b, msv_one(whole[0]), msv_one(fixed), MSV_SUM), MSV_ERR_ARGUMENT, "const");
    expect(msv_batch_allreduce(b, msv_one(real), msv_one(real), MSV_MINLOC, .owners = msv_one(real)),
           MSV_ERR_TYPE, ".owners");
    expect(msv_batch_allreduce(b, msv_span(whole, 3), msv_span(whole, 3), MSV_MINLOC,
                               .owners = msv_into(&vector), .index = msv_span(whole, 2)),
           MSV_ERR_COUNT, ".index");
    expect(msv_batch_reduce(b, msv_one(real), msv_one(real), MSV_SUM, .root = ranks()), MSV_ERR_ARGUMENT,
           "root");
    expect(msv_batch_bcast(b, msv_one(real), .root = -1), MSV_ERR_ARGUMENT, "root -1");
    expect(msv_batch_bcast(b, msv_into(&vector)), MSV_ERR_ARGUMENT, "length");
    expect(msv_batch_bcast(b, msv_bytes(whole, MSV_BATCH_LIMIT + 1)), MSV_ERR_COUNT, "16777216");
    expect(msv_batch_allgather(b, msv_of(vector), msv_append(&vector)), MSV_ERR_OVERLAP, "vector");
    expect(msv_batch_sum_exact(b, msv_one(real), msv_one(whole[0])), MSV_ERR_TYPE, "float or double");
    expect(msv_batch_sum_exact(b, msv_one(whole[0]), msv_one(real)), MSV_ERR_TYPE, "float or double");
    msv_batch_free(b);
    msv_vec_free(&vector);

    msv_on_error(NULL, MSV_ERRORS_RETURN);
    assert_int_equal(msv_batch_run(NULL).error, MSV_ERR_ARGUMENT);
    assert_non_null(strstr(msv_error_text(NULL), "NULL"));
    msv_on_error(NULL, MSV_ERRORS_ABORT);
    assert_int_equal(msv_batch_free(NULL).error, MSV_OK);
}

static void a_running_batch_cannot_be_touched(void **state) {
    (void)state;
    if (getenv("MISSIVE_COLLECTIVES"))
        skip();
    int sum = 0;
    msv_on_error(test_world(), MSV_ERRORS_RETURN);
    msv_batch *batch = msv_batch_new(test_world());
    msv_batch_allreduce(batch, msv_value(1), msv_one(sum), MSV_SUM);
    msv_request *pending = msv_batch_start(batch);
    expect(msv_batch_bcast(batch, msv_one(sum)), MSV_ERR_STATE, "waited for");
    expect(msv_batch_clear(batch), MSV_ERR_STATE, "waited for");
    expect(run_or_start(batch, true).error, MSV_ERR_STATE, "waited for");
    expect(run_or_start(batch, false).error, MSV_ERR_STATE, "waited for");
    expect(msv_batch_free(batch).error, MSV_ERR_STATE, "waited for");
    assert_int_equal(msv_wait(&pending).error, MSV_OK);
    assert_int_equal(sum, ranks());
}

static void one_rank_s_mistake_fails_the_run_on_all(void **state) {
    (void)state;
    if (getenv("MISSIVE_COLLECTIVES") || ranks() == 1)
        skip();
    const bool odd_one = me() == ranks() - 1;
    int whole[2] = {1, 1};
    float real = 1;
    msv_on_error(test_world(), MSV_ERRORS_RETURN);
    msv_batch *batch = msv_batch_new(test_world());
    for (int mistake = 0; mistake < 14; mistake++) {
        const int which = odd_one ? mistake / 2 : -1;
        const msv_buffer first = which == 0 ? msv_one(real) : msv_span(whole, which == 1 ? 2 : 1);
        msv_batch_allreduce(batch, first, first, which == 2 ? MSV_MAX : MSV_SUM);
        msv_batch_bcast(batch, which == 3 ? msv_one(real) : msv_one(whole[1]), .root = which == 4 ? 1 : 0);
        if (which == 5)
            msv_batch_allreduce(batch, msv_span(whole, 0), msv_span(whole, 0), MSV_SUM);
        if (which == 6)
            msv_batch_bcast(batch, msv_one(real), .root = ranks());
        const msv_code code = run_or_start(batch, mistake % 2).error;
        if (mistake / 2 < 6)
            expect(code, MSV_ERR_MISMATCH, mistake / 2 == 2 ? "max of 1 x int32_t" : "disagree");
        else
            expect(code, odd_one ? MSV_ERR_ARGUMENT : MSV_ERR_PEER, odd_one ? "could not be queued" : "rank");
        assert_true(whole[0] == 1 && whole[1] == 1 && real == 1);
        msv_batch_clear(batch);
    }
    msv_batch_allreduce(batch, msv_one(real), msv_one(real), MSV_SUM);
    assert_int_equal(msv_batch_run(batch).error, MSV_OK);
    assert_same_double(real, ranks());
    msv_batch_free(batch);
}

enum { LONG_COUNT = 1000 };

static void long_operations_read_their_sources_first(void **state) {
    (void)state;
    static int data[LONG_COUNT];
    static int sums[LONG_COUNT];
    msv_vec(int) all = {0};
    msv_batch *batch = msv_batch_new(test_world());
    msv_batch_bcast(batch, msv_span(data, LONG_COUNT), .root = ranks() - 1);
    msv_batch_allreduce(batch, msv_span(data, LONG_COUNT), msv_span(sums, LONG_COUNT), MSV_SUM);
    msv_batch_allgather(batch, msv_span(data, LONG_COUNT), msv_into(&all));
    for (int run = 0; run < 3; run++) {
        for (int i = 0; i < LONG_COUNT; i++)
            data[i] = (i + run) * me();
        if (run == 1) {
            msv_request *pending = msv_batch_start(batch);
            msv_barrier(test_world());
            msv_wait(&pending);
        } else {
            msv_batch_run(batch);
        }
        for (int i = 0; i < LONG_COUNT; i++) {
            assert_int_equal(data[i], (i + run) * (ranks() - 1));
            assert_int_equal(sums[i], (i + run) * ranks() * (ranks() - 1) / 2);
            assert_int_equal(all.data[i % ranks() * LONG_COUNT + i], (i + run) * (i % ranks()));
        }
    }
    msv_batch_clear(batch);
    msv_batch_allreduce(batch, msv_span(data, LONG_COUNT), msv_span(sums, LONG_COUNT), MSV_MAX);
    msv_request *pending = msv_batch_start(batch);
    memset(data, 0x7f, sizeof data);
    msv_wait(&pending);
    assert_int_equal(sums[0], 2 * (ranks() - 1));
    msv_batch_free(batch);
    msv_vec_free(&all);
}

static void many_short_operations_outgrow_one_round(void **state) {
    (void)state;
    enum { COUNT = 300 };
    static line lines[COUNT];
    static double totals[COUNT];
    static double told[COUNT];
    msv_batch *batch = msv_batch_new(test_world());
    for (int i = 0; i < COUNT; i++) {
        lines[i] = (line){1, (uint64_t)i};
        told[i] = i + me();
        msv_batch_allreduce(batch, msv_one(lines[i]), msv_one(lines[i]), MSV_CUSTOM, .combine = compose,
                            .context = test_world());
        msv_batch_sum_exact(batch, msv_value(0.5 * i), msv_one(totals[i]));
        msv_batch_bcast(batch, msv_one(told[i]), .root = i % ranks());
    }
    run_or_start(batch, false);
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(lines[i].b, i * ranks());
        assert_same_double(totals[i], 0.5 * i * ranks());
        assert_same_double(told[i], i + i % ranks());
    }
    msv_batch_free(batch);
}

static void batches_of_several_rounds_that_differ_leave_ranks_in_step(void **state) {
    (void)state;
    if (getenv("MISSIVE_COLLECTIVES") || ranks() == 1)
        skip();
    static int ones[LONG_COUNT];
    static int sums[LONG_COUNT];
    static float reals[LONG_COUNT];
    const bool odd_one = me() == ranks() - 1;
    ones[0] = 1;
    sums[0] = -1;
    msv_on_error(test_world(), MSV_ERRORS_RETURN);
    msv_batch *batch = msv_batch_new(test_world());
    for (int mistake = 0; mistake < 4; mistake++) {
        msv_batch_allreduce(batch, msv_span(ones, LONG_COUNT), msv_span(sums, LONG_COUNT), MSV_SUM);
        if (!odd_one || mistake >= 2) {
            msv_batch_bcast(batch, odd_one ? msv_span(reals, LONG_COUNT) : msv_span(ones, LONG_COUNT));
            msv_batch_bcast(batch, msv_span(ones, LONG_COUNT));
        }
        expect(run_or_start(batch, mistake % 2).error, MSV_ERR_MISMATCH, "disagree");
        assert_int_equal(sums[0], -1);
        assert_int_equal(msv_sum(test_world(), 1), ranks());
        msv_batch_clear(batch);
    }
    msv_batch_free(batch);
}

RANK_TESTS(batch, cmocka_unit_test(a_kept_batch_reads_new_values_in_each_run),
           cmocka_unit_test(any_mix_equals_the_separate_calls),
           cmocka_unit_test(a_batch_can_grow_between_runs), cmocka_unit_test(a_warm_batch_allocates_nothing),
           cmocka_unit_test(values_survive_the_growth_of_a_large_batch),
           cmocka_unit_test(batches_overlap_each_other_and_exact_sums_join_in),
           cmocka_unit_test(in_place_forms_and_untyped_ranks),
           cmocka_unit_test(bad_operations_are_refused_when_queued),
           cmocka_unit_test(a_running_batch_cannot_be_touched),
           cmocka_unit_test(one_rank_s_mistake_fails_the_run_on_all),
           cmocka_unit_test(long_operations_read_their_sources_first),
           cmocka_unit_test(many_short_operations_outgrow_one_round),
           cmocka_unit_test(batches_of_several_rounds_that_differ_leave_ranks_in_step));
