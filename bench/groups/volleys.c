/* Many messages at once: how matching and waiting scale with their number, and how fast they stream. */
#include "compare/rows.h"

#include <stdio.h>

static void queue_rows(bench_volley_setup setup, const char *how) {
    setup.route = BENCH_TO_SERVER;
    setup.acknowledged = true;
    for (setup.count = 100; setup.count <= 10000; setup.count *= 10) {
        char name[64];
        (void)snprintf(name, sizeof name, "%zu %s %s", setup.count,
                       setup.arrival == BENCH_POSTED ? "posted" : "unexpected", how);
        setup.bytes = setup.count * sizeof(double);
        bench_volley_row(&setup, name);
    }
}

static void run_queues(void) {
    for (bench_arrival arrival = BENCH_POSTED; arrival <= BENCH_UNEXPECTED; arrival++) {
        queue_rows((bench_volley_setup){.order = BENCH_REVERSED, .arrival = arrival}, "in reverse");
        queue_rows((bench_volley_setup){.order = BENCH_SHUFFLED, .arrival = arrival}, "shuffled");
    }
    static const bench_ending endings[] = {BENCH_WAIT_ANY, BENCH_TEST_ALL, BENCH_TEST_SOME};
    for (size_t i = 0; i < MSV_LENGTH(endings); i++)
        queue_rows(
            (bench_volley_setup){.order = BENCH_IN_ORDER, .ending = endings[i], .arrival = BENCH_POSTED},
            bench_ending_name(endings[i]));
}

static void run_rate(void) {
    enum { WINDOW = 64 };
    static const size_t small[] = {8, 64, 512, 4 * BENCH_KIB};
    static const size_t large[] = {64 * BENCH_KIB, BENCH_MIB, 16 * BENCH_MIB};
    for (size_t i = 0; i < MSV_LENGTH(small); i++)
        bench_volley_row(
            &(bench_volley_setup){BENCH_TO_SERVER, WINDOW, WINDOW * small[i], .acknowledged = true},
            "window one way");
    for (size_t i = 0; i < MSV_LENGTH(small); i++)
        bench_volley_row(&(bench_volley_setup){BENCH_AT_ONCE, WINDOW, .bytes = WINDOW * small[i]},
                         "window both ways");
    for (size_t i = 0; i < MSV_LENGTH(large); i++)
        bench_volley_row(&(bench_volley_setup){BENCH_AT_ONCE, 1, .bytes = large[i]}, "both send at once");
}

BENCH_GROUP(queues) = {{"queues", "up to 10,000 messages or requests pending at once", .order = 63},
                       run_queues};
BENCH_GROUP(rate) = {{"rate", "windows of 64 messages, and large ones both ways at once", .order = 64},
                     run_rate};
