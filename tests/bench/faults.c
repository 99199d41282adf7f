/* Linked into a second missive-bench, to show that its checks can fail and that its arithmetic is right. The
 * linker's --wrap spoils what some calls deliver, and replaces the clock. */
#include "compare/compare.h"
#include "sweep/sweep.h"

#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker fixes these names. */
__typeof__(msv_time) __real_msv_time, __wrap_msv_time;
__typeof__(msv_barrier_at) __real_msv_barrier_at, __wrap_msv_barrier_at;
__typeof__(msv_recv_at) __real_msv_recv_at, __wrap_msv_recv_at;
__typeof__(msv_bcast_at) __real_msv_bcast_at, __wrap_msv_bcast_at;
__typeof__(msv_alltoall_at) __real_msv_alltoall_at, __wrap_msv_alltoall_at;
__typeof__(msv_scan_at) __real_msv_scan_at, __wrap_msv_scan_at;

/* Of a span, its last byte; of a view, the first gap after its first 8 bytes. Only on the last rank. */
static msv_status spoil(msv_status status, msv_buffer received) {
    const size_t bytes = received.count * received.size;
    if (bench_job.rank == bench_job.size - 1 && received.form == MSV_FORM_SPAN && bytes)
        ((unsigned char *)received.data)[received.layout ? 8 : bytes - 1] ^= 1;
    return status;
}

msv_status __wrap_msv_recv_at(msv_comm *comm, msv_buffer data, int from, const msv_tag_options *options,
                              msv_site site) {
    return spoil(__real_msv_recv_at(comm, data, from, options, site), data);
}

msv_status __wrap_msv_bcast_at(msv_comm *comm, msv_buffer data, const msv_root_options *options,
                               msv_site site) {
    return spoil(__real_msv_bcast_at(comm, data, options, site), data);
}

msv_status __wrap_msv_alltoall_at(msv_comm *comm, msv_buffer send, msv_buffer recv,
                                  const msv_options *options, msv_site site) {
    return spoil(__real_msv_alltoall_at(comm, send, recv, options, site), recv);
}

msv_status __wrap_msv_scan_at(msv_comm *comm, msv_buffer send, msv_buffer recv, msv_op op,
                              const msv_reduce_options *options, msv_site site) {
    return spoil(__real_msv_scan_at(comm, send, recv, op, options, site), recv);
}

/* These faults strike only if the variable FAULT names them. */
__typeof__(bench_measure) __real_bench_measure, __wrap_bench_measure;
__typeof__(bench_rewrite) __real_bench_rewrite, __wrap_bench_rewrite;
__typeof__(bench_read) __real_bench_read, __wrap_bench_read;
__typeof__(bench_touch_rows) __real_bench_touch_rows, __wrap_bench_touch_rows;

static bool strikes(const char *fault) {
    const char *chosen = getenv("FAULT");
    return chosen && strcmp(chosen, fault) == 0;
}

static const bench_race *open_race;
static int resets;

/* The third round that is verified delivers what the second did. */
static void reset_stale(void *state) {
    const bool stale = ++resets == 3;
    bench_epoch -= stale;
    open_race->reset(state);
    bench_epoch += stale;
}

void __wrap_bench_measure(const bench_race *race) {
    bench_race changed = *race;
    open_race = race;
    resets = 0;
    if (race->reset && strikes("stale"))
        changed.reset = reset_stale;
    __real_bench_measure(&changed);
}

/* What --touch writes or reads is overwritten, which shows only if it is the payload. */
static void scribble(const void *data, size_t bytes, bool writes) {
    if (strikes(writes ? "write" : "read"))
        memset(msv_unconst(data), 0x15, bytes); /* small enough to be summed */
}

void __wrap_bench_rewrite(void *data, size_t bytes) {
    __real_bench_rewrite(data, bytes);
    scribble(data, bytes, true);
}

void __wrap_bench_read(const void *data, size_t bytes) {
    __real_bench_read(data, bytes);
    scribble(data, bytes, false);
}

void __wrap_bench_touch_rows(double *first, size_t rows, size_t length, size_t stride, bool writes) {
    __real_bench_touch_rows(first, rows, length, stride, writes);
    for (size_t row = 0; row < rows; row++)
        scribble(first + row * stride, length * sizeof *first, writes);
}

/* While `simulating`, time passes only in spend() and, by a picosecond, at each reading. */
static bool simulating;
static double now, step = 1e-12;

double __wrap_msv_time(void) {
    return simulating ? now += step : __real_msv_time();
}

static void spend(double microseconds) {
    now += 1e-6 * microseconds;
}

msv_status __wrap_msv_barrier_at(msv_comm *comm, const msv_options *options, msv_site site) {
    spend(300);
    return __real_msv_barrier_at(comm, options, site);
}
/* NOLINTEND(bugprone-reserved-identifier) */

typedef struct simulation {
    size_t batches;
    double rival_microseconds;
} simulation;

/* 2 us a round on the slowest rank, but for an interruption in one batch of five. */
static void steady(void *state, size_t rounds) {
    spend((double)rounds * (bench_job.rank == bench_job.size - 1 ? 2 : 1));
    if (rounds > 100 && ++((simulation *)state)->batches % 5 == 0)
        spend(5000);
}

static void slow(void *state, size_t rounds) {
    (void)state;
    spend(50 * (double)rounds);
}

static void rival(void *state, size_t rounds) {
    spend((bench_job.rank == 0 ? 1 : 0.5) * ((simulation *)state)->rival_microseconds * (double)rounds);
}

static void renew(void *state) {
    ((simulation *)state)->batches = 0;
}

static bool is_new(void *state) {
    return ((simulation *)state)->batches == 0;
}

static void run_simulated(void) {
    simulation state = {0, 4};
    simulating = true;
    if (bench_row(1, 0, "second rival"))
        bench_measure(&(bench_race){&state, steady, .rivals = {{"slow", slow}, {"fast", rival}}});
    state.rival_microseconds = 16;
    if (bench_row(2, 0, "two legs"))
        bench_measure(&(bench_race){&state, steady, {{"fast", rival}, {"slow", slow}}, .legs = 2});
    if (bench_row(3, 0, "slow"))
        bench_measure(&(bench_race){&state, steady, {{"fast", rival}}, renew, is_new, .slow = true});
    simulating = false;
}

BENCH_GROUP(simulated) = {{.name = "simulated", .description = "known times"}, run_simulated};

static void stop_clock(void *state) {
    (void)state;
    simulating = false;
}

/* The state is the point. The detail is Missive's loop and the rival's. */
static bool start_clock(bench_point *point) {
    bench_loop *const *loops = point->sweep->detail;
    simulating = true;
    step = point->parameter ? 1e-9 : 1e-12; /* so that a load ends soon */
    point->race = (bench_race){point, loops[0], {{"MPI", loops[1]}}, .release = stop_clock};
    return true;
}

/* The iterations after the warm-up take 1, 2, 3, ... ms, and so each is a batch of its own. */
BENCH_LOOP(ramp, void *state, static int done; spend(1000.0 * done++))
BENCH_LOOP(rivals_ramp, void *state, static int done; spend(1000.0 * done++))
static bench_loop *const ramps[] = {ramp, rivals_ramp};
BENCH_SWEEP(ramp_sweep) = {{.name = "ramp", .description = "known times"}, start_clock, .detail = ramps};

/* A transfer of 1000 us, which Missive runs beside the computation, and MPI after it. */
BENCH_LOOP(beside, const bench_point *p, spend(p->load.microseconds > 1000 ? p->load.microseconds : 1000))
BENCH_LOOP(after, const bench_point *p, spend(p->load.microseconds + 1000))
static bench_loop *const transfers[] = {beside, after};
BENCH_SWEEP(known_overlap) = {{.name = "known_overlap", .description = "known times"},
                              start_clock,
                              transfers,
                              BENCH_OVERLAP,
                              .parameter = "computation",
                              .bounds = {250, 4000, 16, 0}};

/* A call of 1000 us, beside a barrier of 300 in Missive. */
BENCH_SWEEP(known_bcast) = {{.name = "known_bcast", .description = "known times"},
                            start_clock,
                            transfers,
                            .timing = BENCH_LESS_BARRIER};
