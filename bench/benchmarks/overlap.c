/* A transfer is started, the rank computes, and then it waits. */
#include "work/overlap.h"

#include "sweep/sweep.h"

typedef struct form {
    size_t block; /* 0 is contiguous */
    bench_overlap_setup setup;
} form;

static bool set_up(bench_point *point) {
    const form *self = point->sweep->detail;
    bench_shape shape;
    if (!bench_point_shape(point, self->block, &shape))
        return false;
    point->race = bench_overlap_race(&self->setup, shape, &point->load);
    return true;
}

/* What overlap_send_overhead is to be held against. */
static const form blocking = {.setup = {.route = BENCH_TO_SERVER}};
BENCH_SWEEP(send_overhead) = {
    {.name = "send_overhead", .description = "the time until a blocking send returns"},
    set_up,
    .detail = &blocking};

#define OVERLAP(label, text, block, way, ...)                                        \
    static const form label##_form = {block, {way, BENCH_LOAD_DURING, __VA_ARGS__}}; \
    BENCH_SWEEP(label) = {{#label, text, .order = 1},                                \
                          set_up,                                                    \
                          &label##_form,                                             \
                          BENCH_OVERLAP,                                             \
                          .parameter = "computation in microseconds",                \
                          .bounds = {0, 20000, 1.4, 1}}

OVERLAP(overlap_sender, "the sender computes while its message is under way", 0, BENCH_TO_SERVER,
        .notice = BENCH_ACKNOWLEDGED);
OVERLAP(overlap_sender_noncontig, "the sender computes while blocks of 32 B are under way", 32,
        BENCH_TO_SERVER, .notice = BENCH_ACKNOWLEDGED);
OVERLAP(overlap_send_overhead, "the sender computes; until its wait returns", 0, BENCH_TO_SERVER,
        .notice = BENCH_NO_NOTICE);
OVERLAP(overlap_recv, "the receiver computes while its message is under way", 0, BENCH_TO_CLIENT,
        .notice = BENCH_ANNOUNCED);
OVERLAP(overlap_recv_noncontig, "the receiver computes while blocks of 32 B are under way", 32,
        BENCH_TO_CLIENT, .notice = BENCH_ANNOUNCED);
OVERLAP(overlap_bidir, "ping-pong in which both ends compute; half the round trip", 0, BENCH_BOUNCING,
        .server = BENCH_LOAD_DURING);
