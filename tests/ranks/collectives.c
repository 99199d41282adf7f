/* Every collective against the model. */
#include "model/pending.h"
#include "support/ranks.h"
#include "support/trials.h"

#include <time.h>

static trial_plan draw(operation what, size_t most_bytes) {
    return trial_draw(test_random(), what, most_bytes, msv_size(test_world()));
}

static void run(const trial_plan *plan) {
    assert_no_problem(trial_run(test_world(), plan));
}

static void random_calls(void **state) {
    (void)state;
    for (int round = 0; round < 24; round++)
        for (operation what = DO_BARRIER; what < COLLECTIVES; what++) {
            const trial_plan plan = draw(what, 16 << 10);
            run(&plan);
        }
}

static void every_buffer_kind_and_placing(void **state) {
    (void)state;
    for (operation what = DO_BCAST; what < COLLECTIVES; what++)
        for (form shape = FORM_SPAN; shape < FORMS; shape++)
            for (placing where = PLACE_APART; where < PLACINGS; where++) {
                trial_plan plan = draw(what, 4 << 10);
                plan.send_form = plan.recv_form = shape;
                plan.placing = where;
                run(&plan);
            }
}

static void every_type_and_operator(void **state) {
    (void)state;
    for (const element *type = elements; type->type.size <= 1000; type++)
        for (msv_op op = MSV_SUM; op <= MSV_CUSTOM; op++) {
            if (!element_suits(type, op))
                continue;
            trial_plan plan = draw((operation)test_between(DO_REDUCE, DO_REDUCE_SCATTERV), 0);
            plan.op = op;
            trial_plan_resize(&plan, type, type->type.size * test_between(1, 140));
            run(&plan);
        }
}

/* Byte by byte across the sizes that travel in the flag's cache line. */
static void every_tiny_size(void **state) {
    (void)state;
    for (size_t bytes = 0; bytes <= 66; bytes++)
        for (operation what = DO_BCAST + bytes % 3; what < COLLECTIVES; what += 3) {
            trial_plan plan = draw(what, 0);
            trial_plan_resize(&plan, element_named("uint8_t"), bytes);
            run(&plan);
        }
}

/* The size of a block, where all blocks together come to about `bytes`. */
static size_t block_for(operation what, size_t bytes) {
    const bool whole_array = what == DO_BCAST || (operations[what].reduces && !operations[what].cuts);
    return whole_array ? bytes : bytes / (size_t)msv_size(test_world());
}

static void around_what_the_handshake_carries(void **state) {
    (void)state;
    for (size_t bytes = 1900; bytes < 2500; bytes += 8) {
        trial_plan plan = draw((operation)test_between(DO_BCAST, COLLECTIVES - 1), 0);
        trial_plan_resize(&plan, plan.element, test_below(4) ? block_for(plan.operation, bytes) : bytes);
        run(&plan);
    }
}

static void around_the_pieces_and_rings(void **state) {
    (void)state;
    static const size_t edges[] = {16 << 10, 64 << 10, 256 << 10, 512 << 10, 1100 << 10};
    for (size_t i = 0; i < LENGTH_OF(edges); i++)
        for (operation what = DO_BCAST; what < COLLECTIVES; what++) {
            trial_plan plan = draw(what, 0);
            const size_t bytes = edges[i] <= 64 << 10 ? edges[i] : block_for(what, edges[i]);
            trial_plan_resize(&plan, plan.element, bytes + 40 * test_below(3) - 40);
            run(&plan);
        }
}

static void elements_larger_than_any_buffer(void **state) {
    (void)state;
    static const operation with_the_largest[] = {DO_BCAST, DO_GATHERV, DO_ALLREDUCE, DO_SCAN};
    for (operation what = DO_BCAST; what < COLLECTIVES; what++) {
        trial_plan plan = draw(what, 0);
        trial_plan_resize(&plan, element_named("struct9000"), 3 * 9000);
        run(&plan);
        trial_plan_resize(&plan, element_named("struct70001"), 70001);
        run(&plan);
    }
    for (size_t i = 0; i < LENGTH_OF(with_the_largest); i++) {
        trial_plan plan = draw(with_the_largest[i], 0);
        trial_plan_resize(&plan, element_named("struct600000"), 600000);
        run(&plan);
    }
}

/* MPI's own collectives work in place on all ranks or on none, and choose their algorithm by it. */
static void only_some_ranks_are_in_place(void **state) {
    (void)state;
    static const operation to_all[] = {DO_ALLREDUCE, DO_ALLGATHER, DO_ALLGATHERV};
    for (size_t i = 0; i < 2 * LENGTH_OF(to_all); i++) {
        trial_plan plan = draw(to_all[i / 2], 0);
        plan.op = MSV_SUM;
        plan.nonblocking = i % 2;
        plan.send_form = plan.recv_form = FORM_SPAN;
        plan.placing = msv_rank(test_world()) % 2 ? PLACE_OWN_BLOCK : PLACE_APART;
        trial_plan_resize(&plan, element_named("double"), 80000);
        run(&plan);
    }
}

static void all_empty(void **state) {
    (void)state;
    for (operation what = DO_BCAST; what < COLLECTIVES; what++) {
        trial_plan plan = draw(what, 0);
        plan.count = 0;
        run(&plan);
    }
}

static void a_barrier_holds_every_rank(void **state) {
    (void)state;
    msv_comm *world = test_world();
    for (int late = 0; late < msv_size(world); late++) {
        if (msv_rank(world) == late)
            (void)nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        const double entered = msv_time();
        msv_request *pending = late % 2 ? msv_ibarrier(world) : NULL;
        (void)(pending ? msv_wait(&pending) : msv_barrier(world));
        const double left = msv_time();
        assert_true(msv_max(world, entered) <= left);
    }
}

/* Each rank starts all of its calls before the next rank starts any. */
static void a_start_waits_for_no_peer(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    static trial calls[COLLECTIVES];
    if (me > 0)
        msv_recv(world, MSV_NONE, me - 1);
    for (operation what = DO_BARRIER; what < COLLECTIVES; what++) {
        trial_plan plan = draw(what, 16 << 10);
        plan.nonblocking = true;
        trial_prepare(&calls[what], world, &plan);
        trial_start(&calls[what]);
    }
    if (me + 1 < msv_size(world))
        msv_send(world, MSV_NONE, me + 1);
    assert_no_problem(trials_finish(calls, COLLECTIVES, &(dice){(uint64_t)me}));
}

static void hundreds_pending_on_several_communicators(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    msv_comm *comms[] = {world, msv_dup(world), msv_split(world, me % 2, .key = -me), msv_split_node(world)};
    enum { CALLS = 400 };
    trial *calls = calloc(CALLS, sizeof *calls);
    assert_non_null(calls);
    for (int i = 0; i < CALLS; i++) {
        msv_comm *comm = comms[test_below(LENGTH_OF(comms))];
        const operation what = (operation)test_below(OPERATIONS);
        trial_plan plan = trial_draw(test_random(), what, i % 16 ? 1 << 10 : 64 << 10, msv_size(comm));
        plan.tag = i;
        plan.nonblocking = i % 150 != 149;
        trial_prepare(&calls[i], comm, &plan);
        trial_start(&calls[i]);
    }
    assert_no_problem(trials_finish(calls, CALLS, &(dice){(uint64_t)me}));
    free(calls);
    for (size_t i = 1; i < LENGTH_OF(comms); i++)
        msv_comm_free(comms[i]);
}

RANK_TESTS(collectives, cmocka_unit_test(random_calls), cmocka_unit_test(every_buffer_kind_and_placing),
           cmocka_unit_test(every_type_and_operator), cmocka_unit_test(every_tiny_size),
           cmocka_unit_test(around_what_the_handshake_carries), cmocka_unit_test(around_the_pieces_and_rings),
           cmocka_unit_test(elements_larger_than_any_buffer), cmocka_unit_test(only_some_ranks_are_in_place),
           cmocka_unit_test(all_empty), cmocka_unit_test(a_barrier_holds_every_rank),
           cmocka_unit_test(a_start_waits_for_no_peer),
           cmocka_unit_test(hundreds_pending_on_several_communicators));
