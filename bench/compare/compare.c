/* missive-bench compare: chooses the groups and the rows, and runs them. */
#include "compare/sleepers.h"
#include "compare/table.h"
#include "harness/command.h"
#include "harness/progress.h"
#include "harness/record.h"

#include <math.h>
#include <regex.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* --quick leaves out rows that need more memory than this, for each rank of the job. */
#define QUICK_MEMORY (512 * BENCH_KIB)

static struct {
    bool quick;
    double effort;
    regex_t pattern;
    bench_table table;
    bench_result row; /* the open one */
    char title[128];  /* its group, name and size, which the pattern is matched against */
    size_t matched, wrong;
} session;

bool bench_row(size_t bytes, size_t memory, const char *format, ...) {
    bench_release();
    bench_result *row = &session.row;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(row->name, sizeof row->name, format, arguments);
    va_end(arguments);
    row->bytes = bytes;
    (void)snprintf(session.title, sizeof session.title, "%s %s %zu", row->group, row->name, bytes);
    if (regexec(&session.pattern, session.title, 0, NULL, 0) != 0)
        return false;
    session.matched++;
    if (session.quick && memory > QUICK_MEMORY * (size_t)bench_job.size)
        return false;
    if (memory > bench_job.memory) {
        bench_warn("skipping '%s': it needs %zu MiB a rank, and a rank's share of memory is %zu MiB",
                   session.title, memory / BENCH_MIB, bench_job.memory / BENCH_MIB);
        return false;
    }
    bench_progress("measuring %s B", session.title);
    return true;
}

void bench_measure(const bench_race *race) {
    int rank = 0;
    const char *culprit =
        bench_race_run(race, session.quick ? 0 : session.effort, &session.row.outcome, &rank);
    if (race->release)
        race->release(race->state);
    if (culprit) {
        bench_warn("'%s': %s left wrong data on rank %d", session.title, culprit, rank);
        session.wrong++;
    } else {
        bench_table_add(&session.table, &session.row);
    }
}

void bench_enter(const char *rival, double rival_seconds, double missive_seconds) {
    bench_outcome *outcome = &session.row.outcome;
    *outcome = (bench_outcome){"", rival_seconds, missive_seconds, rival_seconds / missive_seconds, 0};
    (void)snprintf(outcome->rival, sizeof outcome->rival, "%s", rival ? rival : "");
    bench_table_add(&session.table, &session.row);
}

/* The groups whose first rival makes only calls that go through the table. */
static bool suits_drop_in(const char *group) {
    static const char *const names[] = {"small",   "large",        "variable",    "pingpong",
                                        "strided", "strided-hand", "nonblocking", "rooted",
                                        "queues",  "rate",         "drop-in"};
    for (size_t i = 0; i < MSV_LENGTH(names); i++)
        if (strcmp(group, names[i]) == 0)
            return true;
    return false;
}

static void print_share_kept(size_t first_row) {
    double logarithms = 0;
    size_t rows = 0;
    for (size_t i = first_row; i < session.table.results.len; i++) {
        const double kept = session.table.results.data[i].outcome.kept;
        logarithms += kept > 0 ? log(kept) : 0;
        rows += kept > 0;
    }
    if (rows)
        (void)fprintf(stderr, "# %s: the drop-in keeps %.1f%% of the ratio of Missive's own calls\n",
                      session.row.group, 100 * exp(logarithms / (double)rows));
}

static void run_group(const bench_entry *group) {
    if (bench_has_drop_in && !suits_drop_in(group->name))
        return;
    const size_t first_row = session.table.results.len;
    session.row.group = group->name;
    ((const bench_group *)group)->run();
    bench_release();
    print_share_kept(first_row);
}

/* The other groups need all ranks. */
static const char *const groups_of_two[] = {"pingpong", "rate"};

static void check_sleepers(char **names, int count) {
    if (bench_job.size < 2)
        bench_refuse("--sleepers needs 2 ranks or more");
    for (int i = 0; i < count; i++)
        if (strcmp(names[i], groups_of_two[0]) != 0 && strcmp(names[i], groups_of_two[1]) != 0)
            bench_refuse("--sleepers runs the groups pingpong and rate, not '%s'", names[i]);
}

static void run_groups(char **names, int count, bool has_sleepers) {
    for (int i = 0; i < count; i++)
        run_group(bench_find(BENCH_GROUPS, names[i]));
    for (size_t i = 0; has_sleepers && !count && i < MSV_LENGTH(groups_of_two); i++)
        run_group(bench_find(BENCH_GROUPS, groups_of_two[i]));
    for (const bench_entry *group = bench_first(BENCH_GROUPS); group && !count && !has_sleepers;
         group = group->next)
        run_group(group);
}

static int run(int argc, char **argv) {
    const char *pattern = "^";
    bool has_sleepers = false;
    session.effort = 1;
    const bench_option options[] = {
        {"csv", 0, NULL, "print comma-separated values", .flag = &session.table.csv},
        {"sort", 0, NULL, "print the rows at the end, lowest ratio first", .flag = &session.table.sorted},
        {"partial", 0, NULL, "print the record and CSV rows alone, for merge",
         .flag = &session.table.partial},
        {"touch", 0, NULL, "write and read each payload inside the loop", .flag = &bench_touching},
        {"drop-in", 0, NULL, "time MPI's calls as missive-run serves them", .flag = &bench_has_drop_in},
        {"rows", 'r', "REGEX", "run the rows whose 'GROUP CASE BYTES' matches", .text = &pattern},
        {"time", 't', "FACTOR", "scale the time spent on each row (1)", .real = &session.effort,
         .least = 0.01, .greatest = 1000},
        {"sleepers", 0, NULL, "all ranks talk once; then two race in pingpong and rate, and the rest sleep",
         .flag = &has_sleepers},
        {"quick", 0, NULL, "run and verify the smaller rows once; times mean nothing",
         .flag = &session.quick},
        {0}};
    const int first = bench_parse(argc, argv, "[GROUP]...", options);
    for (int i = first; i < argc; i++) {
        if (!bench_find(BENCH_GROUPS, argv[i]))
            bench_refuse("there is no group '%s'; 'missive-bench list' names them", argv[i]);
        if (bench_has_drop_in ? !suits_drop_in(argv[i]) : strcmp(argv[i], "drop-in") == 0)
            bench_refuse("the group '%s' runs only %s --drop-in", argv[i],
                         bench_has_drop_in ? "without" : "with");
    }
    if (bench_has_drop_in && bench_job.size == 1)
        bench_refuse("--drop-in needs at least 2 ranks");
    if (has_sleepers)
        check_sleepers(argv + first, argc - first);
    const int fault = regcomp(&session.pattern, pattern, REG_EXTENDED | REG_NOSUB | REG_ICASE);
    if (fault) {
        char cause[128];
        (void)regerror(fault, &session.pattern, cause, sizeof cause);
        bench_refuse("--rows '%s' is no regular expression: %s", pattern, cause);
    }

    session.table.csv |= session.table.partial;
    session.row.ranks = (size_t)bench_job.size;
    bench_record record;
    bench_record_take(&record);
    bench_record_print(&record, bench_table_notes(&session.table));
    bench_table_open(&session.table);
    if (!has_sleepers || bench_sleepers_begin())
        run_groups(argv + first, argc - first, has_sleepers);
    if (has_sleepers)
        bench_sleepers_end();
    bench_table_close(&session.table);
    regfree(&session.pattern);
    if (bench_rank_where(session.matched > 0) < 0)
        bench_refuse("no row matches '%s'; a row reads like 'small allreduce 64'", pattern);
    return session.wrong ? BENCH_FAILED : 0;
}

BENCH_COMMAND(compare) = {{.name = "compare", .description = "times Missive and raw MPI side by side"},
                          .run = run};
