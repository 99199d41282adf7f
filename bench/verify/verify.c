/* missive-bench verify: tries Missive on this machine, under this launcher. */
#include "harness/command.h"
#include "verify/soak.h"

#include <time.h>

static int run(int argc, char **argv) {
    soak_settings settings = {.seed = SIZE_MAX, .seconds = -1, .most_bytes = 1 << 20, .burst = 16};
    size_t huge = 0;
    const bench_option options[] = {
        {"seed", 's', "N", "picks the program; by default the clock does", .size = &settings.seed,
         .greatest = 4e9},
        {"seconds", 't', "S", "stops after so long: 10, unless --operations is given",
         .real = &settings.seconds, .least = 0.01, .greatest = 1e9},
        {"operations", 'n', "N", "stops after so many", .size = &settings.operations, .least = 1,
         .greatest = 1e15},
        {"bytes", 'b', "SIZE", "blocks are of up to about this size (1M)", .size = &settings.most_bytes,
         .least = 8, .greatest = 1 << 20},
        {"burst", 0, "N", "the longest run of tiny calls with no pause to check (16)",
         .size = &settings.burst, .greatest = 1e9},
        {"huge", 0, "SIZE", "instead, moves about SIZE and twice it; 2G needs 13 GB", .size = &huge,
         .least = 64, .greatest = 1e12},
        {0}};
    bench_parse(argc, argv, "", options);
    if (huge)
        return soak_huge_transfers(huge) ? 0 : BENCH_FAILED;
    if (settings.seconds < 0)
        settings.seconds = settings.operations ? 0 : 10;
    if (settings.seed == SIZE_MAX) {
        double now = (double)(time(NULL) % 1000000000);
        bench_greatest(&now, 1);
        settings.seed = (size_t)now;
    }
    soak_run(&settings);
    return 0;
}

BENCH_COMMAND(verify) = {{.name = "verify", .description = "runs a random program and checks every result"},
                         .run = run};
