#include "compare/race.h"

#include "harness/statistics.h"

#include <math.h>
#include <stdio.h>

/* A batch is long beside the clock and the barrier, and short beside the drift of a shared machine. */
#define BATCH_SECONDS 1e-3
#define ROW_SECONDS 0.08
enum { LEAST_BATCHES = 7, MOST_BATCHES = 100000, MOST_SIDES = 2 + BENCH_MOST_RIVALS };
/* Enough for a transport that alternates between two buffers to use each again. */
enum { LEAST_CHECKS = 4 };
/* Quick runs may share cores, where a round takes milliseconds. */
enum { QUICK_CHECKS = 12 };

typedef struct runner {
    bench_side side;
    bool is_served; /* its MPI calls go to the drop-in */
    bool is_rival;
    size_t rounds;   /* in a batch */
    double *seconds; /* for a round, batch by batch */
} runner;

/* Missive comes first. The drop-in runs the first rival's loop in its place, and Missive's own calls come
 * last. */
static size_t line_up(const bench_race *race, runner *runners) {
    const runner own = {.side = {"Missive", race->missive}, .rounds = 1};
    size_t count = 0;
    runners[count++] =
        bench_has_drop_in
            ? (runner){.side = {"the drop-in", race->rivals[0].loop}, .is_served = true, .rounds = 1}
            : own;
    for (size_t i = 0; i < BENCH_MOST_RIVALS; i++)
        if (race->rivals[i].loop)
            runners[count++] = (runner){.side = race->rivals[i], .is_rival = true, .rounds = 1};
    if (bench_has_drop_in && race->missive)
        runners[count++] = own;
    return count;
}

static void run_loop(const runner *self, const bench_race *race, size_t rounds) {
    if (!bench_touching || !(race->produce || race->consume)) {
        self->side.loop(race->state, rounds);
        return;
    }
    while (rounds--) {
        if (race->produce)
            race->produce(race->state);
        self->side.loop(race->state, 1);
        if (race->consume)
            race->consume(race->state);
    }
}

static void run_rounds(const runner *self, const bench_race *race, size_t rounds) {
    if (self->is_served)
        bench_drop_in_choose(true);
    run_loop(self, race, rounds);
    if (self->is_served)
        bench_drop_in_choose(false);
}

static double time_batch(const runner *self, const bench_race *race) {
    bench_sync();
    const double start = msv_time();
    run_rounds(self, race, self->rounds);
    return msv_time() - start;
}

/* Warms the side up, sets its rounds, and gives the time that a batch should take. */
static double calibrate(runner *self, const bench_race *race) {
    (void)time_batch(self, race);
    for (;; self->rounds *= 4) {
        double seconds = time_batch(self, race);
        bench_greatest(&seconds, 1);
        if (seconds < BATCH_SECONDS / 4 && self->rounds < (size_t)1 << 24)
            continue;
        /* One interruption must not leave a fast side with batches of a round or two. */
        if (seconds < 16 * BATCH_SECONDS) {
            double again = time_batch(self, race);
            bench_greatest(&again, 1);
            if (again < seconds / 2)
                continue;
        }
        const double each = seconds / (double)self->rounds;
        self->rounds = msv_round_up((size_t)fmax(1, BATCH_SECONDS / each), msv_max_size(race->cycle, 1));
        return each * (double)self->rounds;
    }
}

static size_t plan_batches(runner *runners, size_t sides, const bench_race *race, double effort) {
    double lap = 0;
    for (size_t i = 0; i < sides; i++)
        lap += calibrate(&runners[i], race);
    const double batches = effort * fmax(LEAST_BATCHES, ROW_SECONDS / lap);
    return (size_t)fmin(fmax(batches, 3), MOST_BATCHES) | 1;
}

static void run_batches(const bench_race *race, runner *runners, size_t sides, size_t batches) {
    for (size_t batch = 0; batch < batches; batch++) {
        /* Who goes first rotates, so that no side always inherits the same one's caches. */
        for (size_t turn = 0; turn < sides; turn++) {
            runner *self = &runners[(batch + turn) % sides];
            if (self->rounds > 2) {
                bench_sync();
                run_rounds(self, race, 1);
            }
            const double legs = (double)self->rounds * (race->legs ? race->legs : 1);
            self->seconds[batch] = time_batch(self, race) / legs;
        }
    }
}

static void make_room(runner *runners, size_t sides, size_t batches) {
    for (size_t i = 0; i < sides; i++)
        runners[i].seconds = bench_alloc(batches * sizeof(double));
}

static bench_outcome judge(const runner *runners, size_t sides, size_t batches) {
    double *ratios = bench_alloc(batches * sizeof *ratios);
    for (size_t i = 0; i < sides; i++)
        bench_greatest(runners[i].seconds, batches);
    bench_outcome outcome = {0};
    for (const runner *rival = runners + 1; rival < runners + sides; rival++) {
        for (size_t batch = 0; batch < batches; batch++)
            ratios[batch] = rival->seconds[batch] / runners[0].seconds[batch];
        const double ratio = bench_median(ratios, batches);
        if (!rival->is_rival) {
            outcome.kept = ratio;
        } else if (rival == runners + 1 || ratio < outcome.ratio) {
            outcome = (bench_outcome){.rival_seconds = bench_median(rival->seconds, batches), .ratio = ratio};
            (void)snprintf(outcome.rival, sizeof outcome.rival, "%s", rival->side.name);
        }
    }
    outcome.missive_seconds = bench_median(runners[0].seconds, batches);
    return outcome;
}

/* The first lap warms up, unless it is the only one. */
static const char *run_slow(const bench_race *race, double effort, bench_outcome *outcome, int *rank) {
    runner runners[MOST_SIDES];
    const size_t sides = line_up(race, runners);
    const size_t batches = effort > 0 ? (size_t)fmax(3, 3 * effort) | 1 : 1;
    make_room(runners, sides, batches);
    for (size_t lap = 0; lap < batches + (effort > 0); lap++) {
        for (size_t turn = 0; turn < sides; turn++) {
            const runner *self = &runners[(lap + turn) % sides];
            bench_epoch++;
            race->reset(race->state);
            self->seconds[lap % batches] = time_batch(self, race) / (race->legs ? race->legs : 1);
            *rank = bench_rank_where(!race->check(race->state));
            if (*rank >= 0)
                return self->side.name;
        }
    }
    *outcome = judge(runners, sides, batches);
    return NULL;
}

const char *bench_race_run(const bench_race *race, double effort, bench_outcome *outcome, int *rank) {
    if (race->slow)
        return run_slow(race, effort, outcome, rank);
    runner runners[MOST_SIDES];
    const size_t sides = line_up(race, runners);
    const size_t batches = effort > 0 ? plan_batches(runners, sides, race, effort) : 1;
    make_room(runners, sides, batches);
    run_batches(race, runners, sides, batches);
    *outcome = judge(runners, sides, batches);
    bench_race verified = *race;
    if (effort == 0 && verified.checks > QUICK_CHECKS)
        verified.checks = QUICK_CHECKS;
    return bench_race_verify(&verified, rank);
}

const char *bench_race_verify(const bench_race *race, int *rank) {
    runner runners[MOST_SIDES];
    const size_t sides = race->check ? line_up(race, runners) : 0;
    const size_t checks = msv_round_up(LEAST_CHECKS, msv_max_size((size_t)race->checks, 1));
    for (size_t i = 0; i < sides; i++) {
        bool right = true;
        for (size_t done = 0; done < checks; done++) {
            bench_epoch++;
            if (race->reset)
                race->reset(race->state);
            run_rounds(&runners[i], race, 1);
            right = race->check(race->state) && right;
        }
        *rank = bench_rank_where(!right);
        if (*rank >= 0)
            return runners[i].side.name;
    }
    return NULL;
}
