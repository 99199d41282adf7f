/* Subcommands and their options. A subcommand is one file:
 *
 *     static int run(int argc, char **argv) {
 *         size_t seed = 1;
 *         const bench_option options[] = {
 *             {"seed", 's', "N", "where the random numbers start", .size = &seed, .greatest = 1e9}, {0}};
 *         bench_parse(argc, argv, "", options);
 *         return 0;
 *     }
 *     BENCH_COMMAND(draw) = {{.name = "draw", .description = "draws lots"}, .run = run};
 */
#ifndef BENCH_HARNESS_COMMAND_H
#define BENCH_HARNESS_COMMAND_H

#include "harness/job.h"
#include "harness/registry.h"

typedef struct bench_command {
    bench_entry entry;
    int (*run)(int argc, char **argv); /* argv[0] is the command's name; gives the exit status */
    bool local;                        /* needs no job, so it also works where MPI cannot start */
} bench_command;

#define BENCH_COMMAND(object) BENCH_LISTED(BENCH_COMMANDS, bench_command, object)

typedef struct bench_option {
    const char *name;  /* after "--" */
    char letter;       /* after "-", or 0 */
    const char *value; /* what the help calls its value; NULL for a flag */
    const char *help;
    /* One of these gets the value. */
    bool *flag;
    const char **text;
    size_t *size; /* a whole number, which may end in K, M or G */
    double *real;
    double least, greatest; /* of a size or a real */
} bench_option;

/* Reads the options, which end with {0}, and gives the index in `argv` of the first operand. `operands`
 * is how the help shows those; "" refuses any. It answers --help and mistakes itself, and then exits. */
int bench_parse(int argc, char **argv, const char *operands, const bench_option *options);

#endif
