/* Ping-pongs of contiguous and of strided bytes, as half the round trip. */
#include "compare/rows.h"

static void run_pingpong(void) {
    static const size_t sizes[] = {8, 256, 4 * BENCH_KIB, 64 * BENCH_KIB, BENCH_MIB, 16 * BENCH_MIB};
    for (size_t i = 0; i < MSV_LENGTH(sizes); i++)
        if (bench_row(sizes[i], 2 * sizes[i], "contiguous"))
            bench_measure_pingpong(bench_contiguous(sizes[i]), NULL, BENCH_TYPE_ONLY);
}

static void strided_rows(bench_rivalry rivalry) {
    static const size_t sizes[] = {BENCH_KIB, 64 * BENCH_KIB, BENCH_MIB, 16 * BENCH_MIB};
    for (size_t block = 4; block <= 1024; block *= 2)
        for (size_t i = 0; i < MSV_LENGTH(sizes); i++)
            if (bench_row(sizes[i], 6 * sizes[i], "blocks of %zu B", block))
                bench_measure_pingpong(bench_strided(sizes[i] / block, block, 2 * block), NULL, rivalry);
}

static void run_strided(void) {
    strided_rows(BENCH_TYPE_ONLY);
}

static void run_strided_hand(void) {
    strided_rows(BENCH_TYPE_OR_HAND);
}

BENCH_GROUP(pingpong) = {{"pingpong", "contiguous messages from 8 B to 16 MiB", .order = 20}, run_pingpong};
BENCH_GROUP(strided) = {{"strided", "blocks of 4 B to 1 KiB, against a vector type", .order = 21},
                        run_strided};
BENCH_GROUP(strided_hand) = {
    {"strided-hand", "the same, against the faster of that type and hand packing", .order = 22},
    run_strided_hand};
