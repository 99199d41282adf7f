/* Programs that would hang, or leave something behind. */
#include "support/scenes.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PROMISED_SECONDS = 2, LARGE = 1 << 20 };

static void be_too_late(int signal_number) {
    (void)signal_number;
    static const char text[] = "still waiting\n";
    (void)!write(STDOUT_FILENO, text, sizeof text - 1);
    _Exit(EXIT_FAILURE);
}

static void give_up_soon(void) {
    REQUIRE(signal(SIGALRM, be_too_late) != SIG_ERR);
    alarm(PROMISED_SECONDS);
}

static void receive_first(msv_comm *world) {
    int value = 0;
    const int next = (msv_rank(world) + 1) % msv_size(world);
    give_up_soon();
    msv_recv(world, msv_one(value), next, .tag = 7);
    msv_send(world, msv_one(value), next, .tag = 7);
}

/* Unchecked, these small sends return at once. */
static void send_first(msv_comm *world) {
    int value = 0;
    give_up_soon();
    msv_send(world, msv_one(value), 1 - msv_rank(world));
    msv_recv(world, msv_one(value), 1 - msv_rank(world));
}

static msv_comm *pair_of(msv_comm *world, int first, const char *name) {
    const int me = msv_rank(world);
    return msv_split(world, me == first || me == first + 1 ? 0 : MSV_NOBODY, .name = name);
}

/* Ranks 0 to 6 wait in a circle, each in another way. Rank 7 waits for them, and rank 8 is only slow. */
static void circle(msv_comm *world) {
    static char large[LARGE];
    const int me = msv_rank(world);
    msv_comm *copy = msv_dup(world, .name = "copy");
    msv_comm *barrier = pair_of(world, 4, "barrier");
    msv_comm *anybody = pair_of(world, 5, "anybody");
    int ids[2] = {me, 0};
    msv_plan *ghosts = msv_plan_ghosts(world, msv_one(ids[0]), msv_span(ids + 1, me == 6));
    msv_request *pending[3] = {NULL};
    give_up_soon();
    if (me == 0) {
        sleep_for(0.1);
        /* The slow rank could end this receive, but not the wait. */
        pending[0] = msv_irecv(world, msv_one(ids[0]), 8);
        pending[1] = msv_irecv(world, msv_one(ids[1]), 1, .tag = 3);
        msv_wait_all(pending, 2);
    } else if (me == 1) {
        msv_send(world, msv_span(large, LARGE), 2, .tag = 4);
    } else if (me == 2) {
        msv_probe(world, 3);
    } else if (me == 3) {
        pending[0] = msv_irecv(world, msv_one(ids[0]), 4);
        pending[2] = msv_issend(copy, msv_one(ids[1]), 4);
        msv_wait_any(pending, 3);
    } else if (me == 4) {
        msv_barrier(barrier);
    } else if (me == 5) {
        msv_recv(anybody, msv_one(ids[0]), MSV_ANY, .tag = MSV_ANY);
    } else if (me == 6) {
        msv_plan_run(ghosts, msv_span(ids, 2));
    } else if (me == 8) {
        sleep_for(2 * PROMISED_SECONDS);
    }
    msv_plan_free(ghosts);
}

/* With a small fan-in, rank 0 hears of the last rank only through another. */
static void skip_a_barrier(msv_comm *world) {
    give_up_soon();
    if (msv_rank(world) == msv_size(world) - 1)
        msv_ssend(world, msv_value(1), 0);
    else
        msv_barrier(world);
}

static void skip_and_finalize(msv_comm *world) {
    if (msv_rank(world) != msv_size(world) - 1)
        (void)msv_sum(world, 1);
}

static void leave_a_request(msv_comm *world) {
    static int value;
    if (msv_rank(world) == msv_size(world) - 1)
        (void)msv_irecv(world, msv_one(value), 0);
}

static void leave_a_message(msv_comm *world) {
    if (msv_rank(world) == 0)
        msv_send(world, msv_value(1.5), msv_size(world) - 1, .tag = 5);
}

static void exit_early(msv_comm *world) {
    if (msv_rank(world) == msv_size(world) - 1)
        exit(EXIT_SUCCESS);
}

static void exit_failing(msv_comm *world) {
    (void)world;
    exit(5);
}

int main(int argc, char **argv) {
    static const scene scenes[] = {{"receive_first", receive_first},
                                   {"send_first", send_first},
                                   {"circle", circle},
                                   {"skip_a_barrier", skip_a_barrier},
                                   {"skip_and_finalize", skip_and_finalize},
                                   {"leave_a_request", leave_a_request},
                                   {"leave_a_message", leave_a_message},
                                   {"exit_early", exit_early},
                                   {"exit_failing", exit_failing}};
    msv_comm *world = msv_init(&argc, &argv);
    play_scenes(world, scenes, sizeof scenes / sizeof *scenes, argv + 1);
    msv_finalize();
    return EXIT_SUCCESS;
}
