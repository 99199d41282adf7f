#include "sweep/run.h"

#include "harness/command.h"
#include "harness/progress.h"
#include "sweep/output.h"

#include <sched.h>
#include <strings.h>

enum {
    USUAL_ITERATIONS = 1000,
    PARAMETER_ITERATIONS = 50,
    MOST_ITERATIONS = 10000000,
    MOST_PARAMETER = 1 << 24,
    MOST_THREADS = 512
};
#define NOT_GIVEN SIZE_MAX

typedef struct plan {
    bench_output output;
    bench_range lengths;
    size_t parameter; /* from -P, or NOT_GIVEN */
    bench_range parameters;
    size_t iterations;
    bench_via vias[2];
    size_t via_count;
} plan;

static size_t next_in(const bench_range *range, size_t value) {
    const size_t next = (size_t)((double)value * range->multiplier + (double)range->increment);
    return next > value ? next : value + 1;
}

static void choose_vias(plan *self, const char *only) {
    static const bench_via all[] = {BENCH_IF_MPI(BENCH_VIA_MPI, ) BENCH_VIA_MISSIVE};
    for (size_t i = 0; i < MSV_LENGTH(all); i++)
        if (!only || strcasecmp(only, bench_via_name(all[i])) == 0)
            self->vias[self->via_count++] = all[i];
    if (!self->via_count)
        bench_refuse("--only needs %s, not '%s'",
                     MSV_HAVE_MPI ? "mpi or missive" : "missive in a build without MPI", only);
}

static bool fits_job(const bench_sweep *sweep) {
    return !bench_runs_on_pairs(sweep) || bench_job.size % 2 == 0;
}

/* For one benchmark, or with NULL for all. The iterations are 0 where not given. */
static plan read_options(const bench_sweep *sweep, int argc, char **argv) {
    const size_t longest = sweep && sweep->longest ? sweep->longest : 128 * BENCH_MIB;
    plan self = {.lengths = {0, longest, 1.4, 0}, .parameter = NOT_GIVEN};
    char end_help[48];
    (void)snprintf(end_help, sizeof end_help, "the last length (%zu)", longest);
    const char *only = NULL;
    const char *parameter_help = sweep ? sweep->parameter : "one value, for the benchmarks that have one";
    /* MPI counts in ints. */
    const bench_option options[] = {
        {"start", 'S', "BYTES", "the first length (0)", .size = &self.lengths.first, .greatest = INT_MAX},
        {"end", 'E', "BYTES", end_help, .size = &self.lengths.last, .greatest = INT_MAX},
        {"multiplier", 'M', "X", "of the length, at each step (1.4)", .real = &self.lengths.multiplier,
         .least = 1, .greatest = 1e6},
        {"increment", 'I', "BYTES", "added after that (0)", .size = &self.lengths.increment,
         .greatest = INT_MAX},
        {"iterations", 'N', "N", "for each length (1000; 50 with a parameter), cut to 512 MiB or 3 s",
         .size = &self.iterations, .least = 1, .greatest = MOST_ITERATIONS},
        {"parameter", 'P', "N", parameter_help ? parameter_help : "this benchmark has none",
         .size = &self.parameter, .least = sweep && sweep->timing == BENCH_OVERLAP ? 0 : 1,
         .greatest = sweep && sweep->threads ? MOST_THREADS : MOST_PARAMETER},
        {"only", 0, "API", "run through mpi or missive alone", .text = &only},
        {"csv", 0, NULL, "print comma-separated values", .flag = &self.output.csv},
        {0}};
    bench_parse(argc, argv, "", options);
    if (self.lengths.first > self.lengths.last)
        bench_refuse("the first length, %zu, is above the last, %zu; set -S and -E", self.lengths.first,
                     self.lengths.last);
    if (self.parameter != NOT_GIVEN && !parameter_help)
        bench_refuse("%s has no parameter for -P to set", argv[0]);
    choose_vias(&self, only);
    return self;
}

typedef enum verdict { MEASURED, TOO_LARGE, WRONG } verdict;

static verdict run_point(const plan *self, bench_point point, bench_summary *summaries) {
    const bench_sweep *sweep = point.sweep;
    if (!sweep->set_up(&point)) {
        bench_warn("%s stops before %zu bytes, which is too large for this job's memory or for MPI's counts "
                   "and tags",
                   sweep->entry.name, point.length);
        return TOO_LARGE;
    }
    bench_point_sample(&point, self->iterations, self->vias, self->via_count, summaries);
    verdict result = MEASURED;
    for (size_t i = 0; i < self->via_count; i++) {
        const int rank = bench_point_verify(&point, self->vias[i]);
        if (rank >= 0) {
            bench_warn("%s of %zu bytes through %s left wrong data on rank %d", sweep->entry.name,
                       point.length, bench_via_name(self->vias[i]), rank);
            result = WRONG;
        }
    }
    if (point.race.release)
        point.race.release(point.race.state);
    bench_release();
    return result;
}

static void show_progress(const plan *self, size_t parameter, size_t length) {
    const bench_sweep *sweep = self->output.sweep;
    if (sweep->parameter)
        bench_progress("%s: parameter %zu of %zu, length %zu of %zu", sweep->entry.name, parameter,
                       self->parameters.last, length, self->lengths.last);
    else
        bench_progress("%s: length %zu of %zu", sweep->entry.name, length, self->lengths.last);
}

typedef msv_vec(bench_summary) summary_list;

/* Both libraries are measured at each length in turn. The first one's rows appear as they come, and the
 * second one's are `held` for its own sections. Gives false if any data was wrong. */
static bool run_lengths(const plan *self, size_t parameter, summary_list *held) {
    const bench_output *output = &self->output;
    verdict latest = MEASURED;
    bench_output_begin(output, self->vias[0], parameter);
    for (size_t length = self->lengths.first; length <= self->lengths.last;
         length = next_in(&self->lengths, length)) {
        show_progress(self, parameter, length);
        bench_summary summaries[2];
        latest = run_point(self, (bench_point){output->sweep, length, parameter, .bytes = length}, summaries);
        if (latest != MEASURED)
            break;
        bench_output_row(output, self->vias[0], &summaries[0]);
        if (self->via_count > 1 && output->csv)
            bench_output_row(output, self->vias[1], &summaries[1]);
        else if (self->via_count > 1)
            msv_vec_push(held, summaries[1]);
    }
    bench_output_end(output, self->vias[0], parameter);
    return latest != WRONG;
}

static void print_held(const plan *self, const summary_list *held) {
    const bench_output *output = &self->output;
    const bench_via via = self->vias[1];
    bench_output_enclose(output, via, "begin");
    for (size_t i = 0; i < held->len; i++) {
        const bench_summary *row = &held->data[i];
        if (i == 0 || row[-1].parameter != row->parameter)
            bench_output_begin(output, via, row->parameter);
        bench_output_row(output, via, row);
        if (i + 1 == held->len || row[1].parameter != row->parameter)
            bench_output_end(output, via, row->parameter);
    }
    bench_output_enclose(output, via, "end");
}

/* As many as every rank has CPUs for. */
static size_t most_threads(void) {
    cpu_set_t cpus;
    double negated = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? -CPU_COUNT(&cpus) : -1;
    bench_greatest(&negated, 1);
    return msv_min_size((size_t)-negated, MOST_THREADS);
}

static bench_range parameters_of(const plan *self, const bench_sweep *sweep) {
    if (sweep->parameter && self->parameter != NOT_GIVEN)
        return (bench_range){.first = self->parameter, .last = self->parameter};
    if (!sweep->threads)
        return sweep->bounds;
    const size_t threads = most_threads();
    if (threads == 1)
        bench_warn("a rank may use only one CPU, so %s stops at one thread; bind ranks to several, or set -P",
                   sweep->entry.name);
    return (bench_range){.first = 1, .last = threads};
}

/* Gives false if any data was wrong. */
static bool run_sweep(plan self, const bench_sweep *sweep) {
    self.output.sweep = sweep;
    self.parameters = parameters_of(&self, sweep);
    if (!self.iterations)
        self.iterations = sweep->parameter ? PARAMETER_ITERATIONS : USUAL_ITERATIONS;
    if (sweep->no_length)
        self.lengths.first = self.lengths.last = 0;
    bench_output_heading(&self.output, &self.lengths, self.iterations);
    summary_list held = {0};
    bool right = true;
    bench_output_enclose(&self.output, self.vias[0], "begin");
    for (size_t parameter = self.parameters.first; right && parameter <= self.parameters.last;
         parameter = next_in(&self.parameters, parameter))
        right = run_lengths(&self, parameter, &held);
    bench_output_enclose(&self.output, self.vias[0], "end");
    if (held.len)
        print_held(&self, &held);
    msv_vec_free(&held);
    return right;
}

int bench_sweep_run(const bench_sweep *sweep, int argc, char **argv) {
    plan self = read_options(sweep, argc, argv);
    if (!fits_job(sweep))
        bench_refuse("%s runs on pairs of ranks, and this job has %d; %s", sweep->entry.name, bench_job.size,
                     MSV_HAVE_MPI ? "start it with 'mpiexec -n 2'" : "it needs a build with MPI");
    bench_output_open(&self.output);
    return run_sweep(self, sweep) ? 0 : BENCH_FAILED;
}

static int run_all(int argc, char **argv) {
    plan self = read_options(NULL, argc, argv);
    if (bench_job.size % 2)
        bench_warn("leaving out the benchmarks that run on pairs of ranks, since this job has %d",
                   bench_job.size);
    bench_output_open(&self.output);
    bool right = true;
    for (const bench_entry *entry = bench_first(BENCH_SWEEPS); entry; entry = entry->next) {
        const bench_sweep *sweep = (const bench_sweep *)entry;
        plan own = self;
        if (sweep->longest)
            own.lengths.last = msv_min_size(own.lengths.last, sweep->longest);
        /* The level of threading holds for the whole job, and would slow the other benchmarks. */
        if (fits_job(sweep) && !sweep->threads && own.lengths.first <= own.lengths.last)
            right = run_sweep(own, sweep) && right;
    }
    return right ? 0 : BENCH_FAILED;
}

BENCH_COMMAND(all) = {{.name = "all", .description = "sweeps every benchmark but those with threads"},
                      .run = run_all};
