/* Vectors that grow while unfinished operations use them. */
#include "support/ranks.h"
#include "support/trials.h"

enum { FIRST = 16000, SECOND = 20000, LONG = 100000 };

typedef msv_vec(double) doubles;

static double values[LONG], other[LONG];

static int next_rank(void) {
    return (msv_rank(test_world()) + 1) % msv_size(test_world());
}

static int previous_rank(void) {
    return (msv_rank(test_world()) + msv_size(test_world()) - 1) % msv_size(test_world());
}

static doubles counting(size_t count, int from) {
    doubles made = {0};
    msv_vec_reserve(&made, count);
    for (size_t i = 0; i < count; i++)
        msv_vec_push(&made, 1e6 * from + (double)i);
    return made;
}

static void assert_counts(const double *got, size_t count, int from) {
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += got[i] != 1e6 * from + (double)i;
    assert_int_equal(wrong, 0);
}

static void two_receives_cannot_fill_one_vector(void **state) {
    (void)state;
    msv_comm *world = test_world();
    msv_on_error(world, MSV_ERRORS_RETURN);
    doubles sent = counting(SECOND, msv_rank(world));
    doubles same = {0};
    msv_request *first = msv_irecv(world, msv_append(&same), previous_rank(), .site = {"first.c", 1});
    msv_request *second = msv_irecv(world, msv_append(&same), previous_rank(), .site = {"second.c", 2});
    assert_int_equal(msv_wait(&second).error, MSV_ERR_OVERLAP);
    assert_non_null(strstr(msv_error_text(world), "msv_irecv at first.c:1"));
    assert_error(world, MSV_ERR_OVERLAP, "msv_irecv at second.c:2");
    assert_int_equal(msv_recv(world, msv_into(&same), previous_rank()).error, MSV_ERR_OVERLAP);

    msv_request *sends[] = {msv_isend(world, msv_span(sent.data, FIRST), next_rank()),
                            msv_isend(world, msv_of(sent), next_rank())};
    assert_int_equal(msv_wait(&first).count, FIRST);
    assert_int_equal(msv_recv(world, msv_append(&same), previous_rank()).count, SECOND);
    assert_int_equal(msv_wait_all(sends, 2), MSV_OK);
    assert_int_equal(same.len, FIRST + SECOND);
    assert_counts(same.data, FIRST, previous_rank());
    assert_counts(same.data + FIRST, SECOND, previous_rank());
    msv_vec_free(&same);
    msv_vec_free(&sent);
}

typedef enum change { APPEND, REFILL, PUSH, RESERVE, PACK, FREE, GATHER, ROUTE, BATCH, CHANGES } change;

/* Each makes a vector of LONG elements leave its storage, or overwrites it. */
static msv_code make_change(change what, doubles *vector) {
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    msv_error_clear(NULL);
    if (what == APPEND || what == REFILL)
        return msv_sendrecv(world, msv_span(other, LONG), me,
                            what == APPEND ? msv_append(vector) : msv_into(vector), me, .send_tag = 9,
                            .recv_tag = 9)
            .error;
    if (what == GATHER)
        return msv_allgatherv(world, msv_span(other, 1), msv_append(vector)).error;
    if (what == ROUTE)
        return msv_route(world, msv_span(other, 1), msv_one(me), msv_append(vector)).error;
    if (what == BATCH) {
        msv_batch *batch = msv_batch_new(world);
        msv_batch_allgather(batch, msv_span(other, 1), msv_append(vector));
        const msv_code code = msv_batch_run(batch).error;
        msv_batch_free(batch);
        return code;
    }
    if (what == PUSH)
        msv_vec_push(vector, 0);
    else if (what == RESERVE)
        msv_vec_reserve(vector, 2 * LONG);
    else if (what == PACK)
        msv_pack(msv_span(other, 1), msv_append(vector));
    else
        msv_vec_free(vector);
    return msv_error_code(NULL);
}

static void a_source_outlives_its_vectors_storage(void **state) {
    (void)state;
    msv_comm *world = test_world();
    for (change what = 0; what < CHANGES; what++) {
        doubles sent = counting(LONG, msv_rank(world));
        msv_request *sends[] = {msv_issend(world, msv_span(sent.data, LONG / 2), next_rank()),
                                msv_issend(world, msv_span(sent.data + LONG / 2, LONG / 2), next_rank())};
        assert_int_equal(make_change(what, &sent), MSV_OK);
        msv_barrier(world);
        for (size_t half = 0; half < 2; half++) {
            /* Takes the place of storage that was freed too early. */
            doubles scribble = counting(LONG, -1);
            msv_recv(world, msv_span(values + half * LONG / 2, LONG / 2), previous_rank());
            msv_wait(&sends[half]);
            msv_vec_free(&scribble);
        }
        assert_counts(values, LONG, previous_rank());
        msv_vec_free(&sent);
    }
}

static void a_blocking_send_survives_a_receive_that_grows_its_source(void **state) {
    (void)state;
    msv_comm *world = test_world();
    doubles particles = counting(LONG, msv_rank(world));
    const msv_buffer own = msv_of(particles);
    msv_request *pending = msv_irecv(world, msv_append(&particles), previous_rank());
    const bool has_moved = particles.data != own.data;
    msv_send(world, has_moved ? msv_span(particles.data, LONG) : own, next_rank());
    msv_wait(&pending);
    assert_counts(particles.data, LONG, msv_rank(world));
    assert_counts(particles.data + LONG, LONG, previous_rank());
    msv_vec_free(&particles);
}

typedef enum writer { RECEIVE, FILLING_RECEIVE, COLLECTIVE, PLAN, STARTED_BATCH, WRITERS } writer;

static void storage_that_is_written_cannot_move(void **state) {
    (void)state;
    msv_comm *world = test_world();
    if (!collectives_are_checked())
        return;
    const int me = msv_rank(world);
    const msv_site site = {"writer.c", 7};
    msv_plan *plan = msv_plan_ghosts(world, msv_one(me), msv_value(next_rank()));
    msv_on_error(world, MSV_ERRORS_RETURN);
    msv_on_error(NULL, MSV_ERRORS_RETURN);
    for (int both = 0; both < WRITERS * CHANGES; both++) {
        const writer who = (writer)(both / CHANGES);
        const change what = (change)(both % CHANGES);
        doubles vector = counting(LONG, me);
        const double *const storage = vector.data;
        const msv_buffer second = msv_one(vector.data[1]);
        msv_batch *batch = msv_batch_new(world);
        msv_batch_allreduce(batch, msv_value(1.0), second, MSV_SUM);
        msv_request *pending = NULL;
        if (who == RECEIVE || who == FILLING_RECEIVE)
            pending = msv_irecv(world, who == RECEIVE ? second : msv_append(&vector), me, .site = site);
        else if (who == COLLECTIVE)
            pending = msv_iallreduce(world, msv_value(1.0), second, MSV_SUM, .site = site);
        else if (who == PLAN)
            msv_plan_begin(plan, msv_span(vector.data, 2), .site = site);
        else
            pending = msv_batch_start(batch, .site = site);

        assert_int_equal(make_change(what, &vector), MSV_ERR_OVERLAP);
        assert_true(vector.data == storage && vector.len == LONG);
        if (what != BATCH)
            assert_error(what >= PUSH && what <= FREE ? NULL : world, MSV_ERR_OVERLAP, "writer.c:7");
        if (who <= FILLING_RECEIVE)
            assert_true(msv_cancel(&pending).cancelled);
        else
            assert_int_equal((who == PLAN ? msv_plan_end(plan) : msv_wait(&pending)).error, MSV_OK);
        assert_int_equal(make_change(what, &vector), MSV_OK);
        msv_batch_free(batch);
        msv_vec_free(&vector);
    }
    msv_plan_free(plan);
}

static void many_receives_fill_a_vector_each(void **state) {
    (void)state;
    enum { MANY = 500 };
    static doubles vectors[MANY];
    static msv_request *pending[MANY];
    msv_comm *world = test_world();
    msv_on_error(NULL, MSV_ERRORS_RETURN);
    for (int i = 0; i < MANY; i++)
        pending[i] = msv_irecv(world, msv_into(&vectors[i]), previous_rank(), .tag = i);
    for (int i = 0; i < MANY; i++)
        msv_send(world, msv_value((double)i), next_rank(), .tag = i);
    for (size_t step = 0; step < MANY; step++) {
        const size_t i = step * 7 % MANY;
        assert_false(msv_vec_reserve(&vectors[i], 100));
        msv_wait(&pending[i]);
        assert_true(msv_vec_reserve(&vectors[i], 100) && vectors[i].len == 1 &&
                    vectors[i].data[0] == (double)i);
        msv_vec_free(&vectors[i]);
    }
}

static void one_call_cannot_fill_a_vector_twice(void **state) {
    (void)state;
    msv_comm *world = test_world();
    if (!collectives_are_checked())
        return;
    msv_on_error(world, MSV_ERRORS_RETURN);
    const int me = msv_rank(world);
    msv_vec(int) ints = {0}, rest = {0};
    msv_vec_push(&ints, me);
    msv_allgatherv(world, msv_one(me), msv_into(&ints), .recv_counts_out = msv_into(&ints));
    assert_error(world, MSV_ERR_OVERLAP, ".recv_counts_out and the destination");
    msv_allgatherv(world, msv_of(ints), msv_into(&rest), .recv_displs_out = msv_append(&ints));
    assert_error(world, MSV_ERR_OVERLAP, ".recv_displs_out and the source");
    msv_allreduce(world, msv_one(me), msv_of(ints), MSV_MINLOC, .owners = msv_append(&ints));
    assert_error(world, MSV_ERR_OVERLAP, ".owners and the destination");
    msv_route(world, msv_one(me), msv_one(me), msv_into(&rest), .sources = msv_into(&ints),
              .counts = msv_into(&ints));
    assert_error(world, MSV_ERR_OVERLAP, ".sources and .counts");
    msv_exchange_neighbours(world, msv_one(me), (msv_buffer[]){msv_one(me)}, (msv_buffer[]){msv_into(&ints)},
                            .counts = msv_into(&ints));
    assert_error(world, MSV_ERR_OVERLAP, ".counts and a destination");
    assert_true(ints.len == 1 && ints.data[0] == me && rest.len == 0);

    msv_batch *batch = msv_batch_new(world);
    msv_batch_allgather(batch, msv_of(ints), msv_into(&rest), .site = {"batch.c", 3});
    msv_batch_allgather(batch, msv_one(me), msv_append(&ints));
    assert_int_equal(msv_batch_run(batch).count, 2 * msv_size(world));
    msv_batch_run(batch);
    assert_error(world, MSV_ERR_OVERLAP, "batch.c:3");
    msv_batch_free(batch);
    msv_vec_free(&ints);
    msv_vec_free(&rest);
}

RANK_TESTS(vectors, cmocka_unit_test(two_receives_cannot_fill_one_vector),
           cmocka_unit_test(a_source_outlives_its_vectors_storage),
           cmocka_unit_test(a_blocking_send_survives_a_receive_that_grows_its_source),
           cmocka_unit_test(storage_that_is_written_cannot_move),
           cmocka_unit_test(many_receives_fill_a_vector_each),
           cmocka_unit_test(one_call_cannot_fill_a_vector_twice));
