/* missive-bench info: the build, what it chose on this machine, and every setting. */
#include "base/host/cpu.h"
#include "base/settings.h"
#include "harness/command.h"
#include "harness/record.h"
#include "ops/call/comm.h"
#include "transport/node/obstacle.h"

#include <string.h>

/* A setting's value as it is typed. */
static void spell(char *text, size_t capacity, const char *choices, uint32_t value) {
    if (!choices) {
        (void)snprintf(text, capacity, "%u", value);
        return;
    }
    for (; value; value--)
        choices += strcspn(choices, "|") + 1;
    (void)snprintf(text, capacity, "%.*s", (int)strcspn(choices, "|"), choices);
}

static void print_setting(const char *name, uint32_t value, uint32_t initial, const char *choices,
                          uint32_t least, uint32_t greatest, const char *help) {
    char now[32];
    char usual[32];
    spell(now, sizeof now, choices, value);
    spell(usual, sizeof usual, choices, initial);
    printf("%s=%s\n    %s\n    default %s; ", name, now, help, usual);
    if (choices)
        printf("one of %s\n", choices);
    else
        printf("from %u to %u\n", least, greatest);
}

static const char *kernels_chosen(void) {
    static const char *const names[] = {
        [MSV_SIMD_PORTABLE] = "portable", [MSV_SIMD_AVX2] = "avx2", [MSV_SIMD_AVX512] = "avx512"};
    return names[msv_cpu_simd()];
}

static int run(int argc, char **argv) {
    bench_parse(argc, argv, "", (const bench_option[]){{0}});
    bench_record record;
    bench_record_take(&record);
    msv_comm *node = msv_split_node(bench_job.world);
    const int64_t nodes = msv_sum(bench_job.world, msv_rank(node) == 0);
    msv_comm_free(node);
    msv_settings settings;
    char problem[1024];
    (void)msv_settings_read(&settings, problem, sizeof problem); /* msv_init() has reported any problem */
    if (bench_job.rank != 0)
        return 0;
    printf("%-10s %s\n%-10s %s\n", "version", MSV_VERSION, "build", BENCH_BUILD);
    for (size_t i = BENCH_FACT_format + 1; i < BENCH_FACT_COUNT; i++)
        printf("%-10s %s\n", bench_fact_names[i], record.facts[i]);
    if (bench_job.world->context->obstacles)
        printf("%-10s off, since %s\n", "node path", msv_obstacle_text(bench_job.world->context->obstacles));
    printf("%-10s %lld\n%-10s %s\n\n", "nodes", (long long)nodes, "kernels", kernels_chosen());
#define PRINT(field, name, ...) print_setting(name, settings.field, __VA_ARGS__);
    MSV_SETTINGS(PRINT)
#undef PRINT
    return 0;
}

BENCH_COMMAND(info) = {
    {.name = "info", .description = "shows the build, the transport, the kernels and the settings"},
    .run = run};
