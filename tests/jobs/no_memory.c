/* Refuses each allocation of each call in turn, on one rank. The call must fail with an error or be right,
 * leave no rank waiting, leak nothing, and leave its communicator usable. */
#include "model/ledger.h"
#include "model/scenario.h"
#include "model/trial.h"
#include "ops/call/comm.h"

#if MSV_HAVE_MPI
#include <missive/mpi.h>
#endif

#include <stdio.h>
#include <stdlib.h>

static ledger account;
static msv_comm *world;
static size_t failures, absorbed;

typedef struct attempt {
    const char *name;
    const void *subject;
    size_t count;
    int victim;
    size_t nth;
    bool all_later;
    msv_comm *comm;
} attempt;

/* Gives this rank's error. */
typedef msv_code action(const attempt *now);

static void require(const attempt *now, const char *problem) {
    if (problem)
        msv_abort(EXIT_FAILURE, "%s of %zu, without allocation %zu%s on rank %d: %s\n%s", now->name,
                  now->count, now->nth, now->all_later ? " and later ones" : "", now->victim, problem,
                  msv_error_text(now->comm));
}

static void start_refusing(const attempt *now) {
    ledger_refuse(&account, msv_job_rank() == now->victim ? now->nth : 0, now->all_later);
}

static void stop_refusing(void) {
    ledger_refuse(&account, 0, false);
}

/* Without its pool of small blocks, the library has to ask for each. */
static ptrdiff_t blocks_held(void) {
    msv_barrier(world);
    msv_pool_empty(&world->context->pool);
    return account.blocks;
}

/* Says whether the victim got as far as that allocation. */
static bool try_once(attempt *now, action *act) {
    const ptrdiff_t blocks = blocks_held();
    const size_t refused = account.refused;
    now->comm = msv_dup(world);
    msv_on_error(now->comm, MSV_ERRORS_RETURN);
    const msv_code error = act(now);
    stop_refusing();

    const bool was_refused = account.refused > refused;
    if (error && error != MSV_ERR_PEER && error != MSV_ERR_MEMORY)
        require(now, "the error is not about memory");
    const bool failed = msv_any(world, error == MSV_ERR_MEMORY);
    const bool reached = msv_any(world, was_refused);
    if ((error && !failed) || (failed && !reached))
        require(now, "an error has no cause");
    if (msv_sum(now->comm, 1) != msv_size(world))
        require(now, "the communicator is no longer usable");
    msv_comm *used = now->comm;
    now->comm = NULL;
    if (msv_comm_free(used).error)
        require(now, "something was left pending");
    /* The first attempt, with no refusal, tells the peers the names of source files. */
    if (blocks_held() != blocks && now->nth > 0)
        require(now, "memory leaked");
    failures += failed;
    absorbed += reached && !failed;
    return reached;
}

static void sweep(attempt now, action *act, bool also_for_good) {
    (void)try_once(&now, act);
    for (int mode = 0; mode <= also_for_good; mode++)
        for (now.victim = 0; now.victim < msv_size(world); now.victim += 2) {
            now.all_later = mode;
            for (now.nth = 1; try_once(&now, act);)
                now.nth++;
        }
}

static msv_code act_collective(const attempt *now) {
    trial call;
    trial_prepare(&call, now->comm, now->subject);
    start_refusing(now);
    trial_start(&call);
    trial_wait(&call);
    const msv_code error = trial_error(&call);
    require(now, error ? trial_check_bounds(&call) : trial_check(&call));
    trial_close(&call);
    return error;
}

static void sweep_collectives(void) {
    static const form forms[] = {FORM_VIEW, FORM_APPEND, FORM_ANY};
    uint64_t seed = 0;
    for (operation what = DO_BARRIER; what < COLLECTIVES; what++)
        for (size_t i = 0; i < 2 * LENGTH_OF(forms); i++) {
            trial_plan plan = trial_draw(seed++, what, 0, msv_size(world));
            plan.send_form = plan.recv_form = forms[i / 2];
            plan.op = forms[i / 2] == FORM_ANY ? MSV_MINLOC : MSV_SUM;
            trial_plan_resize(&plan, element_named("double"), i % 2 ? 20000 : 24);
            sweep((attempt){.name = operations[what].name, .subject = &plan, .count = plan.count},
                  act_collective, true);
        }
}

static msv_code act_scenario(const attempt *now) {
    stage play = {.comm = now->comm, .control = world, .seed = now->count, .count = now->count};
    start_refusing(now);
    scenario_play(now->subject, &play);
    require(now, play.wrong);
    return play.error;
}

/* A start that fails has done nothing, so it can be repeated; its peer waits for that. */
static bool has_started(msv_comm *comm, msv_request **request, msv_code *error) {
    msv_status status = {.error = *request ? MSV_OK : msv_error_code(comm)};
    if (*request)
        (void)msv_test(request, .status = &status);
    *error = status.error ? status.error : *error;
    return !status.error;
}

static msv_code act_messages(const attempt *now) {
    msv_comm *comm = now->comm;
    const int me = msv_rank(comm);
    const int next = (me + 1) % msv_size(comm);
    const int previous = (me + msv_size(comm) - 1) % msv_size(comm);
    operand out;
    operand in;
    dice source = dice_from(now->count, (uint64_t)me);
    operand_open(&out, element_named("double"), FORM_VIEW, now->count, 0, &source);
    operand_open(&in, out.element, *(const form *)now->subject, now->count, 0, &source);
    fill_bytes(out.expected, now->count * sizeof(double), (uint64_t)me);
    fill_bytes(in.expected, now->count * sizeof(double), (uint64_t)previous);
    operand_load(&out);

    start_refusing(now);
    msv_code error = MSV_OK;
    msv_request *sent = NULL;
    do
        sent = msv_isend(comm, out.buffer, next);
    while (!has_started(comm, &sent, &error));
    const msv_code received = msv_recv(comm, in.buffer, previous).error;
    require(now, received ? operand_check_bounds(&in) : operand_check(&in));
    require(now, msv_wait(&sent).error ? "a send failed after its start" : NULL);
    operand_close(&out);
    operand_close(&in);
    return received ? received : error;
}

static msv_code act_swap_in_place(const attempt *now) {
    msv_comm *comm = now->comm;
    const int partner = msv_size(comm) - 1 - msv_rank(comm);
    static int values[100000];
    values[now->count - 1] = msv_rank(comm);
    const msv_buffer both = msv_span(values, now->count);
    start_refusing(now);
    const msv_code error = msv_sendrecv(comm, both, partner, both, partner).error;
    if (error && msv_sendrecv(comm, both, partner, both, partner).error)
        require(now, "it failed again");
    require(now, values[now->count - 1] == partner ? NULL : "the wrong value arrived");
    return error;
}

#if MSV_HAVE_MPI
/* Where shared memory cannot be set up, a start succeeds without it. */
static void sweep_starts(void) {
    MPI_Init(NULL, NULL);
    for (int refused = 1, nth = 1; refused; nth++) {
        account.refused = 0;
        const attempt now = {.name = "msv_init", .victim = msv_job_size() - 1, .nth = (size_t)nth};
        start_refusing(&now);
        msv_comm *comm = msv_init(NULL, NULL);
        stop_refusing();
        if (comm ? msv_sum(comm, 1) != msv_job_size()
                 : msv_error_code(NULL) != (account.refused ? MSV_ERR_MEMORY : MSV_ERR_PEER))
            require(&now, "the sum or the error is wrong");
        if (comm)
            msv_finalize();
        MPI_Allreduce(&(int){account.refused > 0}, &refused, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        failures += !comm;
        absorbed += comm && refused;
    }
}
#endif

int main(void) {
    ledger_open(&account);
    msv_on_error(NULL, MSV_ERRORS_RETURN);
#if MSV_HAVE_MPI
    sweep_starts();
#endif
    world = msv_init(NULL, NULL);
    msv_on_error(world, MSV_ERRORS_ABORT);
    sweep_collectives();
    for (size_t count = 3; count <= 100000; count *= 30000) {
        sweep((attempt){.name = "a message", .subject = &(form){FORM_VIEW}, .count = count}, act_messages,
              false);
        sweep((attempt){.name = "a message", .subject = &(form){FORM_INTO}, .count = count}, act_messages,
              false);
        sweep((attempt){.name = "a swap", .count = count}, act_swap_in_place, false);
    }
    for (const scenario *which = scenarios; which < scenarios + scenario_count; which++)
        for (size_t count = 3; count <= 3000; count *= 1000)
            sweep((attempt){.name = which->name, .subject = which, .count = count}, act_scenario, false);
    sweep((attempt){.name = "a file", .subject = &(scenario){"file", play_file}, .count = 100}, act_scenario,
          false);
    msv_print(world, "%zu refusals gave an error, and %zu a right result\n", failures, absorbed);
    msv_finalize();
#if MSV_HAVE_MPI
    MPI_Finalize();
#endif
    return account.blocks == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
