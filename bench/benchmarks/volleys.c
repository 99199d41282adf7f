/* The benchmarks that have several messages under way at once. */
#include "sweep/sweep.h"
#include "work/volley.h"

enum { FLOOD = 64 };

static bool set_up(bench_point *point, bench_volley_setup setup) {
    if (bench_volley_memory(&setup) > bench_job.memory || !bench_volley_has_tags(&setup))
        return false;
    point->race = bench_volley_race(&setup);
    return true;
}

static bool set_up_bidir(bench_point *point) {
    const bool fits = set_up(point, (bench_volley_setup){BENCH_AT_ONCE, 1, .bytes = point->length});
    point->race.legs = 2;
    return fits;
}

static bool set_up_burst(bench_point *point) {
    return set_up(point, (bench_volley_setup){BENCH_BOUNCING, point->parameter, .bytes = point->length});
}

static bool set_up_flood(bench_point *point) {
    const bool fits = set_up(point, (bench_volley_setup){BENCH_TO_SERVER, FLOOD, FLOOD * point->length,
                                                         .ending = BENCH_BLOCKING, .acknowledged = true});
    point->race.legs = FLOOD;
    return fits;
}

static bool set_up_requests(bench_point *point) {
    bench_volley_setup setup = *(const bench_volley_setup *)point->sweep->detail;
    setup.count = setup.bytes = point->length;
    return set_up(point, setup);
}

BENCH_SWEEP(bidir) = {{.name = "bidir", .description = "both ranks send at once; half the exchange"},
                      .set_up = set_up_bidir};

BENCH_SWEEP(burst) = {
    {.name = "burst", .description = "ping-pong of a length cut into many requests; half the round trip"},
    .set_up = set_up_burst,
    .parameter = "requests in a burst",
    .bounds = {.first = 1, .last = 1024, .multiplier = 4},
};

BENCH_SWEEP(flood) = {
    {.name = "flood", .description = "64 blocking sends and one reply; the time of each send"},
    .set_up = set_up_flood,
    .longest = 2 * BENCH_MIB};

/* A matcher that searches a list takes seconds at the longest. */
#define REQUESTS(label, text, ...)                                                               \
    static const bench_volley_setup label##_setup = {.route = BENCH_BOUNCING, __VA_ARGS__};      \
    BENCH_SWEEP(label) = {{#label, "ping-pong of one request for each byte, " text, .order = 2}, \
                          set_up_requests,                                                       \
                          &label##_setup,                                                        \
                          .longest = 20000}

REQUESTS(reqs_burst, "with one tag", .order = BENCH_ONE_TAG);
REQUESTS(reqs_tags, "each with its tag", .order = BENCH_IN_ORDER);
REQUESTS(reqs_shuffle, "with shuffled tags", .order = BENCH_SHUFFLED);
REQUESTS(reqs_test, "shuffled and tested", .order = BENCH_SHUFFLED, .ending = BENCH_TEST);
REQUESTS(reqs_any, "behind a wildcard", .order = BENCH_SHUFFLED, .ending = BENCH_TEST, .wildcard = true);
