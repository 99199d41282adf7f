/* Many messages under way at once between the ranks of a pair: windows, bursts and long queues. */
#ifndef BENCH_WORK_VOLLEY_H
#define BENCH_WORK_VOLLEY_H

#include "work/link.h"

/* Receives are posted in the order of the parts. Unless all share a tag, each part has its own, and the
 * sends go in this order. */
typedef enum bench_order { BENCH_ONE_TAG, BENCH_IN_ORDER, BENCH_REVERSED, BENCH_SHUFFLED } bench_order;

/* Which end starts first. An empty message tells the other. */
typedef enum bench_arrival { BENCH_EITHER_FIRST, BENCH_POSTED, BENCH_UNEXPECTED } bench_arrival;

/* How both ends finish their requests. */
typedef enum bench_ending {
    BENCH_WAIT_ALL,
    BENCH_WAIT_ANY,
    BENCH_WAIT_SOME,
    BENCH_TEST, /* each in turn, over and over */
    BENCH_TEST_ALL,
    BENCH_TEST_ANY,
    BENCH_TEST_SOME,
    BENCH_BLOCKING /* there are none; only with one tag, one way at a time, between two ranks */
} bench_ending;

typedef struct bench_volley_setup {
    bench_route route;
    size_t count, bytes; /* the payload is cut into so many messages, as evenly as it goes */
    bench_order order;
    bench_ending ending;
    /* These three are not for BENCH_AT_ONCE. */
    bench_arrival arrival;
    bool acknowledged; /* an empty message comes back, so that the sender cannot run ahead */
    bool wildcard;     /* a receive from any rank is posted first, and matched last */
} bench_volley_setup;

/* About how much memory it needs on a rank. */
size_t bench_volley_memory(const bench_volley_setup *setup);
/* Whether MPI has enough tags for it. */
bool bench_volley_has_tags(const bench_volley_setup *setup);
/* A round sends the whole payload on each leg of the route. */
bench_race bench_volley_race(const bench_volley_setup *setup);
/* As in Missive's calls: "wait_any". */
const char *bench_ending_name(bench_ending ending);

#endif
