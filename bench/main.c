/* missive-bench: finds the subcommand or the benchmark that the first word names, and runs it. */
#include "harness/command.h"
#include "harness/drop_in.h"
#include "sweep/run.h"

#include <stdio.h>
#include <string.h>

static int run_help(int argc, char **argv) {
    bench_parse(argc, argv, "", (const bench_option[]){{0}});
    printf("usage: missive-bench COMMAND [OPTION]...\n"
           "       missive-bench BENCHMARK [OPTION]...\n\n"
           "Times Missive beside raw MPI. Start it under the launcher, with ranks bound to cores:\n"
           "  mpiexec -n 2 --bind-to core missive-bench compare small\n\nCommands:\n");
    bench_print_list(BENCH_COMMANDS);
    printf("\nEach command and benchmark answers --help.\n");
    return 0;
}

static int run_list(int argc, char **argv) {
    bench_parse(argc, argv, "", (const bench_option[]){{0}});
    printf("Benchmarks, for 'missive-bench BENCHMARK':\n");
    bench_print_list(BENCH_SWEEPS);
    printf("\nGroups, for 'missive-bench compare GROUP...':\n");
    bench_print_list(BENCH_GROUPS);
    return 0;
}

BENCH_COMMAND(help) = {{.name = "help", .description = "prints this text"}, .run = run_help, .local = true};
BENCH_COMMAND(list) = {
    {.name = "list", .description = "names the benchmarks and the groups"}, .run = run_list, .local = true};

int main(int argc, char **argv) {
    /* A script saved on Windows leaves a carriage return on each line's last word. */
    argv[argc - 1][strcspn(argv[argc - 1], "\r")] = '\0';
    if (argc < 2 || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        bench_exit(bench_launcher_rank() > 0 ? 0 : run_help(1, argv));
    const bench_command *command = (const bench_command *)bench_find(BENCH_COMMANDS, argv[1]);
    if (command && command->local)
        bench_exit(bench_launcher_rank() > 0 ? 0 : command->run(argc - 1, argv + 1));
    const bench_sweep *sweep = (const bench_sweep *)bench_find(BENCH_SWEEPS, argv[1]);
    /* It has to start MPI, and so cannot wait for the options to be read. They may be cut short. */
    for (int i = 2; i < argc && strcmp(argv[1], "compare") == 0; i++)
        if (strlen(argv[i]) > strlen("--") && strncmp(argv[i], "--drop-in", strlen(argv[i])) == 0)
            bench_drop_in_load();
    bench_job_start(sweep && sweep->threads);
    if (command)
        bench_exit(command->run(argc - 1, argv + 1));
    if (sweep)
        bench_exit(bench_sweep_run(sweep, argc - 1, argv + 1));
    bench_refuse("there is no command or benchmark '%s'; see 'missive-bench help' and 'missive-bench list'",
                 argv[1]);
}
