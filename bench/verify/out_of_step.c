/* The parts of a split take different branches here, so all draws come from the step's own seed. */
#include "verify/out_of_step.h"

#include "harness/job.h"
#include "model/pending.h"
#include "model/scenario.h"
#include "verify/soak.h"

#include <sched.h>
#include <string.h>
#include <time.h>

enum { MAX_AHEAD = 64, MAX_PENDING = 8, MAX_FREED = 4, MAX_LATE_NS = 200000 };

static bool is_on_one_node(const msv_comm *comm) {
    return strcmp(msv_transport(comm), "node") == 0;
}

#if MSV_HAVE_MPI
void soak_raw_wait(int count, MPI_Request *requests, MPI_Status *statuses) {
    for (int done = 0; MPI_Testall(count, requests, &done, statuses) == MPI_SUCCESS && !done;)
        (void)sched_yield();
}

static void raw_barrier(const msv_comm *comm) {
    MPI_Request request;
    MPI_Status status;
    MPI_Ibarrier(msv_to_mpi(comm), &request);
    soak_raw_wait(1, &request, &status);
}

/* Returns once `from` has called raw_signal. */
static void raw_await(const msv_comm *comm, int from) {
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(NULL, 0, MPI_BYTE, from, 0, msv_to_mpi(comm), &request);
    soak_raw_wait(1, &request, &status);
}

static void raw_signal(const msv_comm *comm, int to) {
    MPI_Send(NULL, 0, MPI_BYTE, to, 0, msv_to_mpi(comm));
}
#endif

/* ---- Absent ranks ---- */

/* An absent rank enters the barrier before its wait, and the others after theirs. */
static void meet(const msv_comm *comm, bool is_absent, bool is_before) {
    (void)comm;
    if (is_absent == is_before) {
        BENCH_IF_MPI(raw_barrier(comm));
    }
}

static void meet_around_wait(const stage *play, bool is_before) {
    meet(play->comm, *(const bool *)play->caller, is_before);
}

/* Each round has tags of its own: an absent rank's wildcard may still be open when others begin the next. */
static const char *leave_calls_pending(out_of_step *steps, msv_comm *comm, dice *shared, bool is_absent,
                                       size_t turn) {
    static trial pending[MAX_PENDING];
    const size_t count = 1 + dice_below(shared, MAX_PENDING);
    for (size_t i = 0; i < count; i++) {
        const operation what = (operation)dice_below(shared, OPERATIONS);
        trial_plan plan;
        do /* Only the rank's own thread may run the program's operator. */
            plan = trial_draw(dice_bits(shared), what, steps->max_bytes, msv_size(comm));
        while (plan.op == MSV_CUSTOM && operations[what].reduces);
        plan.nonblocking = true;
        plan.tag = (int)(turn * MAX_PENDING + i);
        trial_prepare(&pending[i], comm, &plan);
        trial_start(&pending[i]);
    }
    steps->drawn += count;
    meet(comm, is_absent, true);
    const char *problem = trials_finish(pending, count, &steps->own);
    if (!problem)
        meet(comm, is_absent, false);
    return problem;
}

static void end_on_error(const stage *play) {
    msv_abort(BENCH_FAILED, "verify FAILED in a pattern with absent ranks: %s", msv_error_text(play->comm));
}

static const char *leave_pattern_pending(out_of_step *steps, msv_comm *comm, dice *shared, bool is_absent) {
    static const scenario patterns[] = {{"batch", play_batch},
                                        {"own_plan", play_own_plan},
                                        {"halo", play_halo},
                                        {"transpose", play_transpose}};
    const scenario *which = &dice_pick(shared, patterns);
    stage play = {
        .comm = comm, .on_error = end_on_error, .around_wait = meet_around_wait, .caller = &is_absent};
    play.seed = dice_bits(shared);
    play.count = trial_draw_bytes(shared, steps->max_bytes, msv_size(comm)) / sizeof(int64_t);
    scenario_play(which, &play);
    steps->patterns++;
    return play.wrong;
}

static const char *run_absences(out_of_step *steps, msv_comm *comm, dice *shared) {
    const size_t ranks = (size_t)msv_size(comm);
    const size_t me = (size_t)msv_rank(comm);
    const char *problem = NULL;
    for (size_t left = 1 + dice_below(shared, 4); left > 0 && !problem; left--, steps->absences++) {
        /* One rank is absent and another is not. The rest are drawn. */
        const size_t absent = dice_below(shared, ranks);
        const size_t present = (absent + 1 + dice_below(shared, ranks - 1)) % ranks;
        const bool is_drawn = dice_mix(dice_bits(shared), me) % 3 == 0;
        const bool is_absent = me == absent || (me != present && is_drawn);
        problem = dice_one_in(shared, 3) ? leave_pattern_pending(steps, comm, shared, is_absent)
                                         : leave_calls_pending(steps, comm, shared, is_absent, left);
    }
    return problem;
}

/* Nor may another thread run the program's allocator. So the ledger is closed, and what it misses is freed
 * with a communicator of this step's own. */
const char *soak_absent_ranks(out_of_step *steps, msv_comm *comm, uint64_t seed) {
    if (!steps->holds_absent || !is_on_one_node(comm))
        return NULL;
    dice shared = dice_from(seed, 0);
    ledger_close();
    msv_comm *copy = msv_dup(comm);
    if (!copy)
        return msv_error_text(comm);
    steps->communicators++;
    msv_on_error(copy, dice_one_in(&shared, 2) ? MSV_ERRORS_RETURN : MSV_ERRORS_ABORT);
    const char *problem = is_on_one_node(copy) ? run_absences(steps, copy, &shared) : NULL;
    if (problem)
        return problem;
    msv_on_error(copy, MSV_ERRORS_RETURN);
    if (msv_comm_free(copy).error)
        return "a communicator could not be freed";
    ledger_resume(steps->heap);
    return NULL;
}

/* ---- Early leavers ---- */

const char *soak_early_leaver(out_of_step *steps, msv_comm *comm, uint64_t seed) {
    const size_t ranks = (size_t)msv_size(comm);
    if (ranks == 1)
        return NULL;
    dice shared = dice_from(seed, 0);
    const size_t calls = dice_one_in(&shared, 4) ? MAX_AHEAD : 1 + dice_below(&shared, MAX_AHEAD);
    const size_t early = dice_one_in(&shared, 3) ? 0 : dice_below(&shared, ranks);
    const size_t late = (early + 1 + dice_below(&shared, ranks - 1)) % ranks;
    const bool is_held =
        dice_one_in(&shared, 2) && steps->holds_late && is_on_one_node(comm) && ranks <= steps->flat_ranks;
    const size_t me = (size_t)msv_rank(comm);
    if (me == late && is_held) {
        BENCH_IF_MPI(raw_await(comm, (int)early));
    } else if (me == late) {
        (void)nanosleep(&(struct timespec){.tv_nsec = (long)dice_below(&steps->own, MAX_LATE_NS)}, NULL);
    }
    const char *problem = soak_burst_ahead(comm, dice_bits(&shared), calls, (int)early, (int)late);
    if (me == early && is_held) {
        BENCH_IF_MPI(raw_signal(comm, (int)late));
    }
    steps->tiny += calls;
    steps->bursts++;
    return problem;
}

/* Each communicator has a burst just before, which some ranks may not have begun when others free it. */
const char *soak_free_out_of_order(out_of_step *steps, msv_comm *comm, uint64_t seed) {
    dice shared = dice_from(seed, 0);
    msv_comm *copies[MAX_FREED];
    size_t count = 2 + dice_below(&shared, MAX_FREED - 1);
    for (size_t i = 0; i < count; i++) {
        copies[i] = msv_dup(comm);
        if (!copies[i])
            return msv_error_text(comm);
        msv_on_error(copies[i], MSV_ERRORS_ABORT);
    }
    steps->communicators += count;
    for (size_t i = 0; i < count; i++) {
        const char *problem = soak_early_leaver(steps, copies[i], dice_bits(&shared));
        if (problem)
            return problem;
    }
    while (count > 0) {
        const size_t next = dice_below(steps->holds_late ? &steps->own : &shared, count);
        msv_comm_free(copies[next]);
        copies[next] = copies[--count];
    }
    return NULL;
}
