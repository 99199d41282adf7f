/* Ranks that leave calls early, and communicators that they close at different times. In the wrong programs
 * the last rank is the odd one, and each of the two calls names a site of its own. */
#include "support/scenes.h"

#include <stdlib.h>
#include <string.h>

#define USUAL .site = {"usual.c", 11}
#define ODD .site = {"odd.c", 22}

static int last_of(const msv_comm *comm) {
    return msv_size(comm) - 1;
}

static bool is_odd(const msv_comm *comm) {
    return msv_rank(comm) == last_of(comm);
}

/* Nobody takes itself for the root of this gather, so all leave at once. */
static void roots(msv_comm *world) {
    if (is_odd(world))
        msv_gather(world, msv_value(1), MSV_NONE, .root = 0, ODD);
    else
        msv_gather(world, msv_value(1), MSV_NONE, .root = last_of(world), USUAL);
}

static void two_roots(msv_comm *world) {
    int value = msv_rank(world);
    if (is_odd(world))
        msv_bcast(world, msv_one(value), .root = last_of(world), ODD);
    else
        msv_bcast(world, msv_one(value), .root = 0, USUAL);
    REQUIRE(value == (is_odd(world) ? last_of(world) : 0));
}

static void counts(msv_comm *world) {
    int values[2] = {0};
    if (is_odd(world))
        msv_reduce(world, msv_span(values, 2), MSV_NONE, MSV_SUM, ODD);
    else
        msv_reduce(world, msv_span(values, 1), msv_span(values, 1), MSV_SUM, USUAL);
    REQUIRE(msv_rank(world) != 0);
}

static void types(msv_comm *world) {
    int whole = 0;
    float real = 0;
    if (is_odd(world))
        msv_bcast(world, msv_one(real), ODD);
    else
        msv_bcast(world, msv_one(whole), USUAL);
    REQUIRE(!is_odd(world));
}

static void operations(msv_comm *world) {
    int value = 0;
    if (is_odd(world))
        msv_bcast(world, msv_one(value), .root = last_of(world), ODD);
    else
        msv_allreduce(world, msv_one(value), msv_one(value), MSV_SUM, USUAL);
    REQUIRE(is_odd(world));
}

static void freeing(msv_comm *world) {
    msv_comm *copy = msv_dup(world);
    if (is_odd(world))
        msv_comm_free(copy, ODD);
    else
        msv_barrier(copy, USUAL);
    REQUIRE(is_odd(world));
}

static void overtaking(msv_comm *world) {
    if (is_odd(world))
        msv_recv(world, MSV_NONE, 0, ODD);
    int value = 0;
    msv_bcast(world, msv_one(value), USUAL);
    if (msv_rank(world) == 0)
        msv_send(world, MSV_NONE, last_of(world));
}

static void finalizing(msv_comm *world) {
    if (is_odd(world))
        msv_recv(world, MSV_NONE, 0, ODD);
}

/* ---- Correct programs ---- */

static void left_to_finalize(msv_comm *world) {
    for (int freeing_rank = 0; freeing_rank < 2; freeing_rank++) {
        msv_comm *copy = msv_dup(world);
        const int peer = last_of(copy) - msv_rank(copy);
        msv_sendrecv(copy, MSV_NONE, peer, MSV_NONE, peer);
        if (msv_rank(world) == freeing_rank)
            msv_comm_free(copy);
    }
    msv_barrier(world);
}

/* MPICH has 2,048 of its own. */
static void many(msv_comm *world) {
    enum { MANY = 1500, ON_THE_NODE_PATH = 256 };
    static msv_comm *copies[MANY];
    for (int i = 0; i < MANY; i++) {
        copies[i] = msv_dup(world);
        REQUIRE(i >= ON_THE_NODE_PATH || strcmp(msv_transport(copies[i]), msv_transport(world)) == 0);
    }
    for (int i = 0; i < MANY; i++) {
        REQUIRE(msv_sum(copies[i], i) == i * msv_size(world));
        msv_comm_free(copies[i]);
    }
}

int main(int argc, char **argv) {
    static const scene scenes[] = {{"roots", roots},
                                   {"two_roots", two_roots},
                                   {"counts", counts},
                                   {"types", types},
                                   {"operations", operations},
                                   {"freeing", freeing},
                                   {"overtaking", overtaking},
                                   {"finalizing", finalizing},
                                   {"many", many},
                                   {"left_to_finalize", left_to_finalize}};
    msv_comm *world = msv_init(&argc, &argv);
    play_scenes(world, scenes, sizeof scenes / sizeof *scenes, argv + 1);
    msv_finalize();
    return EXIT_SUCCESS;
}
