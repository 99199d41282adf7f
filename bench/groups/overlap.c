/* A rank starts a transfer, computes and waits. Its peer does the same, or blocks first and computes
 * afterwards: then a transfer that stands still during computation doubles the time. */
#include "work/overlap.h"

/* Left alone, the ranks would drift apart by one round, and each would compute while the other does. */
static void meet(const void *context, size_t rounds) {
    (void)context;
    (void)rounds;
    bench_sync();
}

static void measure(bench_race transfer) {
    const bench_race race = bench_race_after(meet, NULL, transfer);
    bench_measure(&race);
}

static void run(void) {
    static const size_t sizes[] = {64 * BENCH_KIB, 256 * BENCH_KIB, BENCH_MIB, 4 * BENCH_MIB};
    static const struct {
        const char *name;
        bool halo;
        bench_overlap_setup setup;
    } cases[] = {{"sender", false, {BENCH_TO_SERVER, BENCH_LOAD_DURING, .server = BENCH_LOAD_AFTER}},
                 {"receiver", false, {BENCH_TO_CLIENT, BENCH_LOAD_DURING, .server = BENCH_LOAD_AFTER}},
                 {"both", false, {BENCH_TO_SERVER, BENCH_LOAD_DURING, .server = BENCH_LOAD_DURING}},
                 {"halo on even ranks", true, {.client = BENCH_LOAD_DURING, .server = BENCH_LOAD_AFTER}},
                 {"halo on all ranks", true, {.client = BENCH_LOAD_DURING, .server = BENCH_LOAD_DURING}}};
    const bench_load load = bench_real_load(1000);
    for (size_t i = 0; i < MSV_LENGTH(cases); i++) {
        const bench_overlap_setup *setup = &cases[i].setup;
        const bool halo = cases[i].halo;
        for (size_t j = 0; j < MSV_LENGTH(sizes) && (halo || bench_has_pairs()); j++) {
            const size_t bytes = sizes[j];
            if (bench_row(bytes, halo ? bench_slab_memory(bytes) : 2 * bytes, "%s", cases[i].name))
                measure(
                    halo ? bench_slab_race(bytes, bench_job.rank % 2 ? setup->server : setup->client, &load)
                         : bench_overlap_race(setup, bench_contiguous(bytes), &load));
        }
    }
}

BENCH_GROUP(overlap) = {{"overlap", "transfers that are under way during 1 ms of work", .order = 62}, run};
