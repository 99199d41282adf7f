/* missive-bench compare: chooses the groups and the rows, and runs them. */
#include "compare/table.h"
#include "harness/command.h"
#include "harness/progress.h"
#include "harness/record.h"

#include <regex.h>
#include <stdarg.h>
#include <stdio.h>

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
    *outcome = (bench_outcome){"", rival_seconds, missive_seconds, rival_seconds / missive_seconds};
    (void)snprintf(outcome->rival, sizeof outcome->rival, "%s", rival ? rival : "");
    bench_table_add(&session.table, &session.row);
}

static void run_group(const bench_entry *group) {
    session.row.group = group->name;
    ((const bench_group *)group)->run();
    bench_release();
}

static int run(int argc, char **argv) {
    const char *pattern = "^";
    session.effort = 1;
    const bench_option options[] = {
        {"csv", 0, NULL, "print comma-separated values", .flag = &session.table.csv},
        {"sort", 0, NULL, "print the rows at the end, lowest ratio first", .flag = &session.table.sorted},
        {"partial", 0, NULL, "print the record and CSV rows alone, for merge",
         .flag = &session.table.partial},
        {"touch", 0, NULL, "write and read each payload inside the loop", .flag = &bench_touching},
        {"rows", 'r', "REGEX", "run the rows whose 'GROUP CASE BYTES' matches", .text = &pattern},
        {"time", 't', "FACTOR", "scale the time spent on each row (1)", .real = &session.effort,
         .least = 0.01, .greatest = 1000},
        {"quick", 0, NULL, "run and verify the smaller rows once; times mean nothing",
         .flag = &session.quick},
        {0}};
    const int first = bench_parse(argc, argv, "[GROUP]...", options);
    for (int i = first; i < argc; i++)
        if (!bench_find(BENCH_GROUPS, argv[i]))
            bench_refuse("there is no group '%s'; 'missive-bench list' names them", argv[i]);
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
    for (int i = first; i < argc; i++)
        run_group(bench_find(BENCH_GROUPS, argv[i]));
    for (const bench_entry *group = bench_first(BENCH_GROUPS); group && first == argc; group = group->next)
        run_group(group);
    bench_table_close(&session.table);
    regfree(&session.pattern);
    if (!session.matched)
        bench_refuse("no row matches '%s'; a row reads like 'small allreduce 64'", pattern);
    return session.wrong ? BENCH_FAILED : 0;
}

BENCH_COMMAND(compare) = {{.name = "compare", .description = "times Missive and raw MPI side by side"},
                          .run = run};
