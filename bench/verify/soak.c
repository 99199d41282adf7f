/* The random program. All ranks draw its steps from one seed; each draws its own delays, its buffer kinds and
 * the order in which it waits. */
#include "verify/soak.h"

#include "base/settings.h"
#include "harness/job.h"
#include "model/ledger.h"
#include "model/pending.h"
#include "model/scenario.h"
#include "verify/out_of_step.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum { COMMUNICATORS = 4, MOST_PENDING = 48, STEPS_A_ROUND = 256 };

/* The most that a call's blocks come to over all ranks, so that a large job needs no more memory a rank. */
enum { MOST_BYTES_IN_ALL = 16 << 20 };

typedef struct soak {
    soak_settings settings;
    dice shared, own;
    msv_comm *comms[COMMUNICATORS];
    bool aborts[COMMUNICATORS]; /* on an error; only then may a rank leave a call early */
    trial pending[MOST_PENDING];
    size_t pending_count;
    size_t steps;
    size_t modelled, tiny, played, renewed, raw; /* each counts once for the whole job */
    ledger heap;
    out_of_step skewed;
} soak;

static void require(const soak *run, const char *problem) {
    if (problem)
        msv_abort(BENCH_FAILED,
                  "verify FAILED at step %zu of --seed %zu --bytes %zu --burst %zu on %d ranks: %s",
                  run->steps, run->settings.seed, run->settings.most_bytes, run->settings.burst,
                  bench_job.size, problem);
}

static void finish_pending(soak *run) {
    require(run, trials_finish(run->pending, run->pending_count, &run->own));
    run->pending_count = 0;
}

static size_t largest_block(const soak *run) {
    return msv_min_size(run->settings.most_bytes, MOST_BYTES_IN_ALL / (size_t)bench_job.size);
}

static void start_trial(soak *run, msv_comm *comm, uint64_t seed) {
    trial_plan plan =
        trial_draw(seed, (operation)dice_below(&run->shared, OPERATIONS), largest_block(run), msv_size(comm));
    plan.tag = 1 + (int)(run->steps % INT_MAX);
    run->modelled++;
    if (!plan.nonblocking) {
        require(run, trial_run(comm, &plan));
        return;
    }
    trial *call = &run->pending[run->pending_count++];
    trial_prepare(call, comm, &plan);
    trial_start(call);
    if (run->pending_count == MOST_PENDING)
        finish_pending(run);
}

static void end_on_error(const stage *play) {
    const char *text = msv_error_text(play->comm);
    require(play->caller, *text ? text : "a call in a pattern failed");
}

static void play_scenario(soak *run, msv_comm *comm, uint64_t seed) {
    const scenario *which = &scenarios[dice_below(&run->shared, scenario_count)];
    const size_t bytes = trial_draw_bytes(&run->shared, msv_min_size(run->settings.most_bytes, 1 << 16), 1);
    stage play = {.comm = comm,
                  .on_error = end_on_error,
                  .caller = run,
                  .seed = seed,
                  .count = bytes / sizeof(int64_t)};
    scenario_play(which, &play);
    if (play.wrong) {
        char problem[200];
        (void)snprintf(problem, sizeof problem, "in the pattern %s, this is wrong: %s", which->name,
                       play.wrong);
        require(run, problem);
    }
    run->played++;
}

static int colour_of(uint64_t seed, int rank) {
    return (int)(dice_mix(seed, (uint64_t)rank) % (1 + seed % 3));
}

static int key_of(uint64_t seed, int rank) {
    return (int)(dice_mix(~seed, (uint64_t)rank) % 4);
}

static msv_comm *split(const soak *run, uint64_t seed) {
    const int me = bench_job.rank;
    msv_comm *part = msv_split(run->comms[0], colour_of(seed, me), .key = key_of(seed, me));
    int size = 0;
    int before = 0;
    for (int rank = 0; rank < bench_job.size; rank++)
        if (colour_of(seed, rank) == colour_of(seed, me)) {
            size++;
            before += key_of(seed, rank) < key_of(seed, me) + (rank < me);
        }
    if (part && (msv_size(part) != size || msv_rank(part) != before))
        require(run, "a split has the wrong size or order");
    return part;
}

static msv_comm *make_communicator(soak *run, uint64_t seed) {
    switch (dice_below(&run->shared, 6)) {
    case 0:
        return msv_dup(run->comms[0]);
    case 1:
        return msv_split_node(run->comms[0]);
#if MSV_HAVE_MPI
    case 2:
        return msv_from_mpi(MPI_COMM_WORLD);
#endif
    default:
        return split(run, seed);
    }
}

static void renew_communicator(soak *run, size_t slot, uint64_t seed) {
    finish_pending(run);
    if (msv_comm_free(run->comms[slot]).error)
        require(run, "a communicator could not be freed");
    run->comms[slot] = make_communicator(run, seed);
    if (!run->comms[slot])
        require(run, msv_error_text(run->comms[0]));
    run->aborts[slot] = !dice_one_in(&run->shared, 3);
    msv_on_error(run->comms[slot], run->aborts[slot] ? MSV_ERRORS_ABORT : MSV_ERRORS_RETURN);
    run->renewed++;
}

#if MSV_HAVE_MPI
/* Wildcards would catch any message of Missive's that strayed. */
static void use_raw_mpi(soak *run, const msv_comm *comm, uint64_t seed) {
    finish_pending(run);
    const int rank = msv_rank(comm);
    const int ranks = msv_size(comm);
    const uint64_t mine = seed + (uint64_t)rank;
    uint64_t got = 0;
    uint64_t all_bits = 0;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(&got, 1, MPI_UINT64_T, MPI_ANY_SOURCE, MPI_ANY_TAG, msv_to_mpi(comm), &requests[0]);
    MPI_Isend(&mine, 1, MPI_UINT64_T, (rank + 1) % ranks, 0, msv_to_mpi(comm), &requests[1]);
    soak_raw_wait(2, requests, statuses);
    /* After this, no rank's wildcard is left to take a raw message of a later step. */
    MPI_Iallreduce(&mine, &all_bits, 1, MPI_UINT64_T, MPI_BXOR, msv_to_mpi(comm), &requests[0]);
    soak_raw_wait(1, requests, statuses);
    for (int other = 0; other < ranks; other++)
        all_bits ^= seed + (uint64_t)other;
    if (all_bits != 0 || got != seed + (uint64_t)((rank + ranks - 1) % ranks))
        require(run, "a raw MPI call between Missive's gave the wrong result");
    run->raw++;
}
#endif

static void delay(soak *run) {
    if (dice_one_in(&run->own, 1000))
        (void)nanosleep(&(struct timespec){.tv_nsec = (long)dice_below(&run->own, 2000000)}, NULL);
    else if (dice_one_in(&run->own, 20))
        (void)sched_yield();
}

static void take_step(soak *run) {
    const size_t slot = dice_below(&run->shared, COMMUNICATORS);
    const size_t choice = dice_below(&run->shared, 200);
    const uint64_t seed = dice_bits(&run->shared);
    msv_comm *comm = run->comms[slot];
    run->steps++;
    delay(run);
    if (choice < 1 && slot > 0) {
        renew_communicator(run, slot, seed);
    } else if (choice < 3) {
        BENCH_IF_MPI(use_raw_mpi(run, comm, seed));
    } else if (choice < 12) {
        finish_pending(run);
    } else if (choice < 22) {
        const size_t calls = dice_below(&run->shared, run->settings.burst + 1);
        require(run, soak_burst(comm, seed, calls));
        run->tiny += calls;
    } else if (choice < 30) {
        play_scenario(run, comm, seed);
    } else if (choice < 32 && run->aborts[slot]) {
        finish_pending(run);
        require(run, soak_early_leaver(&run->skewed, comm, seed));
    } else if (choice == 32) {
        finish_pending(run);
        require(run, (seed % 4 ? soak_absent_ranks : soak_free_out_of_order)(&run->skewed, comm, seed));
    } else {
        start_trial(run, comm, seed);
    }
}

static size_t operations_done(const soak *run) {
    const out_of_step *skewed = &run->skewed;
    return run->modelled + run->tiny + run->played + run->renewed + skewed->drawn + skewed->tiny +
           skewed->patterns + skewed->communicators;
}

/* Of the rank that is furthest on, or holds most. */
typedef struct gauges {
    double part_done, seconds, resident_kib;
} gauges;

static gauges read_gauges(const soak *run, double start) {
    const soak_settings *settings = &run->settings;
    struct rusage usage = {0};
    (void)getrusage(RUSAGE_SELF, &usage);
    double values[] = {0, msv_time() - start, (double)usage.ru_maxrss};
    if (settings->seconds > 0)
        values[0] = values[1] / settings->seconds;
    if (settings->operations && (double)operations_done(run) > values[0] * (double)settings->operations)
        values[0] = (double)operations_done(run) / (double)settings->operations;
    bench_greatest(values, LENGTH_OF(values));
    return (gauges){values[0], values[1], values[2]};
}

static void report(const soak *run, gauges warm, gauges last) {
    const out_of_step *skewed = &run->skewed;
    msv_print(bench_job.world,
              "%zu operations in %.1f s, and no wrong byte\n"
              "  %zu drawn calls, %zu tiny calls in bursts, %zu patterns, %zu new communicators\n"
              "  %zu rounds of raw MPI in between, %zu with absent ranks, %zu bursts with a late rank\n",
              operations_done(run), last.seconds, run->modelled + skewed->drawn, run->tiny + skewed->tiny,
              run->played + skewed->patterns, run->renewed + skewed->communicators, run->raw,
              skewed->absences, skewed->bursts);
    /* The ledger is closed while ranks are absent, and misses the blocks that are freed then. */
    if (skewed->absences == 0)
        msv_print(bench_job.world,
                  "  Missive's heap on rank 0: %td KiB at most, %td KiB kept after the last communicator\n",
                  run->heap.peak_bytes / 1024, run->heap.bytes / 1024);
    msv_print(bench_job.world,
              "  peak resident memory of a rank: %.0f KiB, %+.0f KiB since the first quarter\n",
              last.resident_kib, last.resident_kib - warm.resident_kib);
}

static out_of_step plan_skewed_steps(soak *run) {
    msv_settings library;
    char problem[1];
    (void)msv_settings_read(&library, problem, sizeof problem); /* msv_init() has reported any problem */
    return (out_of_step){.holds_absent = library.progress,
                         .holds_late = !library.check,
                         .flat_ranks = library.fan_in,
                         .max_bytes = largest_block(run),
                         .heap = &run->heap,
                         .own = dice_from(dice_bits(&run->own), 0)};
}

void soak_run(const soak_settings *settings) {
    static soak run;
    run.settings = *settings;
    run.shared = dice_from(settings->seed, 0);
    run.own = dice_from(settings->seed, 1 + (uint64_t)bench_job.rank);
    run.skewed = plan_skewed_steps(&run);
    msv_print(bench_job.world, "seed %zu, ranks %d, transport %s\n", settings->seed, bench_job.size,
              msv_transport(bench_job.world));
    (void)fflush(stdout);
    ledger_open(&run.heap);
    run.comms[0] = msv_dup(bench_job.world, .name = "verify");
    msv_on_error(run.comms[0], MSV_ERRORS_RETURN);
    for (size_t slot = 1; slot < COMMUNICATORS; slot++)
        renew_communicator(&run, slot, dice_bits(&run.shared));

    const double start = msv_time();
    gauges warm = {0};
    gauges now = {0};
    while (now.part_done < 1) {
        for (int step = 0; step < STEPS_A_ROUND; step++)
            take_step(&run);
        finish_pending(&run);
        now = read_gauges(&run, start);
        if (warm.part_done < 0.25)
            warm = now;
    }
    for (size_t slot = COMMUNICATORS; slot-- > 0;)
        if (msv_comm_free(run.comms[slot]).error)
            require(&run, "a communicator could not be freed");
    ledger_close();
    report(&run, warm, now);
}
