/* Queues that are long, on two ranks. Costs are counted, or compared with a bound far above the right one. */
#include "model/ledger.h"
#include "support/scenes.h"
#include "support/tasks.h"

#include <stdlib.h>

enum { MOST = 100000 };
static msv_request *pending[MOST];
static size_t indices[MOST];
static int values[MOST];

static void post_receives(msv_comm *world, int count, int tag_step) {
    for (int i = 0; msv_rank(world) == 0 && i < count; i++) {
        values[i] = -1;
        pending[i] = msv_irecv(world, msv_one(values[i]), 1, .tag = (count - 1 - i) * tag_step);
    }
    msv_barrier(world);
}

static void send_numbers(msv_comm *world, int count, int tag_step) {
    for (int i = 0; msv_rank(world) == 1 && i < count; i++)
        msv_send(world, msv_value(i), 0, .tag = i * tag_step);
}

static void one_test_takes_all(msv_comm *world) {
    enum { MESSAGES = 200 };
    post_receives(world, MESSAGES, 0);
    send_numbers(world, MESSAGES, 0);
    int tests = 0;
    for (bool is_done = msv_rank(world) == 1; !is_done; tests++) {
        sleep_for(0.03);
        is_done = msv_test_all(pending, MESSAGES);
    }
    REQUIRE(tests <= 20);
    msv_barrier(world);
}

/* Each call searches the whole array, so there must be few. */
static void many_through_wait_some(msv_comm *world) {
    ledger account;
    ledger_open(&account);
    post_receives(world, MOST, 0);
    ledger_close();
    REQUIRE(account.bytes < 500L * MOST);
    send_numbers(world, MOST, 0);
    size_t calls = 0;
    while (msv_wait_some(pending, MOST, indices))
        calls++;
    REQUIRE(calls < MOST / 50);
    for (int i = 0; msv_rank(world) == 0 && i < MOST; i++)
        REQUIRE(values[i] == i);
    msv_barrier(world);
}

/* A rank sends to itself, so that no wait is counted. The tags come in order, or in reverse. */
static double seconds_to_match(msv_comm *world, bool is_posted, bool is_reversed) {
    enum { TAGS = 32000 };
    const int me = msv_rank(world);
    const double start = cpu_seconds();
    for (int turn = 0; turn < 2; turn++)
        for (int i = 0; i < TAGS; i++) {
            const int tag = turn && is_reversed ? TAGS - 1 - i : i;
            if (is_posted == (turn == 0))
                pending[tag] = msv_irecv(world, msv_one(values[tag]), me, .tag = tag);
            else
                msv_send(world, msv_value(tag), me, .tag = tag);
        }
    msv_wait_all(pending, TAGS);
    for (int tag = 0; tag < TAGS; tag++)
        REQUIRE(values[tag] == tag);
    return cpu_seconds() - start;
}

static void tags_in_reverse(msv_comm *world) {
    for (int is_posted = 0; is_posted < 2; is_posted++)
        REQUIRE(seconds_to_match(world, is_posted, true) < 20 * seconds_to_match(world, is_posted, false));
    post_receives(world, 32000, 1);
    send_numbers(world, 32000, 1);
    msv_wait_all(pending, 32000);
    for (int i = 0; msv_rank(world) == 0 && i < 32000; i++)
        REQUIRE(values[i] == 31999 - i);
}

/* The least of several tries. */
static double seconds_to_poll(msv_comm *world) {
    double least = 1;
    for (int try = 0; try < 10; try++) {
        const double start = cpu_seconds();
        for (int i = 0; i < 200; i++)
            REQUIRE(!msv_try_probe(world, MSV_ANY, NULL));
        const double spent = cpu_seconds() - start;
        least = spent < least ? spent : least;
    }
    return least;
}

static void idle_communicators(msv_comm *world) {
    static msv_comm *idle[400];
    const double alone = seconds_to_poll(world);
    for (size_t i = 0; i < sizeof idle / sizeof(msv_comm *); i++) {
        idle[i] = msv_dup(world);
        const int peer = 1 - msv_rank(world);
        msv_sendrecv(idle[i], msv_value(1), peer, msv_one(values[0]), peer);
    }
    REQUIRE(seconds_to_poll(world) < 10 * alone);
    for (size_t i = 0; i < sizeof idle / sizeof(msv_comm *); i++)
        msv_comm_free(idle[i]);
}

int main(int argc, char **argv) {
    msv_comm *world = msv_init(&argc, &argv);
    one_test_takes_all(world);
    many_through_wait_some(world);
    tags_in_reverse(world);
    idle_communicators(world);
    msv_finalize();
    return EXIT_SUCCESS;
}
