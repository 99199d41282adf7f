/* A transfer is started, the client computes, and then it waits. An empty message the other way tells the
 * client that its data has arrived, or the server that it may send. */
#include "sweep/sweep.h"

enum { BLOCK = 32 }; /* of the non-contiguous forms */

static void computing_sender(bench_point *point) {
    const bench_pending sent = bench_isend(&point->link, &point->link.out, point->via);
    bench_compute(point->parameter);
    bench_wait(sent, point->via);
    bench_await_signal(&point->link, point->via);
}

static void prompt_receiver(bench_point *point) {
    bench_recv(&point->link, point->via);
    bench_signal(&point->link, point->via);
}

static void computing_receiver(bench_point *point) {
    const bench_pending received = bench_irecv(&point->link, &point->link.in, point->via);
    bench_signal(&point->link, point->via);
    bench_compute(point->parameter);
    bench_wait(received, point->via);
}

static void prompt_sender(bench_point *point) {
    bench_await_signal(&point->link, point->via);
    bench_send(&point->link, point->via);
}

#define OVERLAP(label, text, block, route, client_side, server_side)  \
    static bool label##_set_up(bench_point *point) {                  \
        return bench_point_link(point, block, route);                 \
    }                                                                 \
    BENCH_SWEEP(label) = {{#label, text, .order = 1},                 \
                          .timing = BENCH_OVERLAP,                    \
                          .set_up = label##_set_up,                   \
                          .tear_down = bench_point_unlink,            \
                          .client = (client_side),                    \
                          .server = (server_side),                    \
                          .parameter = "computation in microseconds", \
                          .bounds = {1, 16384, 4, 0}}

OVERLAP(overlap_sender, "the sender computes while its message is under way", 0, BENCH_TO_SERVER,
        computing_sender, prompt_receiver);
OVERLAP(overlap_sender_noncontig, "the sender computes while blocks of 32 B are under way", BLOCK,
        BENCH_TO_SERVER, computing_sender, prompt_receiver);
OVERLAP(overlap_recv, "the receiver computes while its message is under way", 0, BENCH_TO_CLIENT,
        computing_receiver, prompt_sender);
OVERLAP(overlap_recv_noncontig, "the receiver computes while blocks of 32 B are under way", BLOCK,
        BENCH_TO_CLIENT, computing_receiver, prompt_sender);
