/* Blocking sends return without their receives, as far as docs/messages.md promises. */
#include "support/ranks.h"

#include <missive/mpi.h>

enum { PROMISED = 1 << 20, CHARGE = 256, ON_A_NODE = 120 << 10, BETWEEN_NODES = 8 << 10 };
static uint32_t words[ON_A_NODE / sizeof(uint32_t)];

static void send_numbered(msv_comm *comm, size_t messages, size_t bytes, int to) {
    const size_t count = bytes / sizeof *words;
    for (uint32_t i = 0; i < messages; i++) {
        words[0] = words[count - 1] = i;
        msv_send(comm, msv_span(words, count), to);
    }
}

static void receive_numbered(msv_comm *comm, size_t messages, size_t bytes, int from) {
    const size_t count = bytes / sizeof *words;
    for (uint32_t i = 0; i < messages; i++) {
        assert_int_equal(msv_recv(comm, msv_span(words, count), from).count, count);
        assert_true(words[0] == i && words[count - 1] == i);
    }
}

static void send_to_a_rank_in_a_barrier(size_t messages, size_t bytes) {
    msv_comm *world = test_world();
    const int last = msv_size(world) - 1;
    if (msv_rank(world) == 0)
        send_numbered(world, messages, bytes, last);
    MPI_Barrier(MPI_COMM_WORLD);
    if (msv_rank(world) == last)
        receive_numbered(world, messages, bytes, 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void all_that_is_promised_goes_to_an_absent_rank(void **state) {
    (void)state;
    send_to_a_rank_in_a_barrier(256, 8);
    send_to_a_rank_in_a_barrier(80, 2000);
    const bool is_on_a_node = strcmp(msv_transport(test_world()), "node") == 0;
    const size_t sizes[] = {8, 2000, BETWEEN_NODES, is_on_a_node ? ON_A_NODE : 100};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        send_to_a_rank_in_a_barrier(PROMISED / (sizes[i] + CHARGE), sizes[i]);
}

/* Rings shrink as a node's ranks grow. */
static void every_rank_sends_before_a_barrier(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int ranks = msv_size(world);
    send_numbered(world, 40, 8, (msv_rank(world) + 1) % ranks);
    MPI_Barrier(MPI_COMM_WORLD);
    receive_numbered(world, 40, 8, (msv_rank(world) + ranks - 1) % ranks);
}

static void credit_comes_back_in_every_step(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    const int peer = msv_size(world) - 1 - me;
    const int steps = msv_size(world) == 2 ? 50 : 4;
    for (int step = 0; step < steps && (me == 0 || peer == 0); step++) {
        send_numbered(world, 3500, 4, peer);
        receive_numbered(world, 3500, 4, peer);
    }
}

RANK_TESTS(buffering, cmocka_unit_test(all_that_is_promised_goes_to_an_absent_rank),
           cmocka_unit_test(every_rank_sends_before_a_barrier),
           cmocka_unit_test(credit_comes_back_in_every_step));
