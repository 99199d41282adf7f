/* Advancing what is under way, and how a rank spends a wait. */
#include "ops/request/progress.h"

#include "ops/check/checksum.h"
#include "ops/check/watch.h"
#include "ops/profile/profile.h"

#include <sched.h>

enum {
    SPINS = 2048,       /* fruitless polls before a wait starts to yield: some tens of microseconds */
    FOCUSED_POLLS = 32, /* of one request, for each poll of everything */
    TESTS_FOR_A_REST = 64
};

void msv_progress_in(const msv_call *call) {
    if (call->guard)
        msv_checksums_on_polling(call->guard);
    call->comm->context->hooks->progress(call->comm->context);
}

/* The peer may be waiting for this core, or for the program's own MPI traffic to advance. */
static void rest(const msv_comm *comm) {
    if (comm->context->poked)
        msv_net_poke(comm->context->poked);
    msv_context_unlock(comm->context);
    (void)sched_yield();
    msv_context_lock(comm->context);
}

/* Skips the requests at the front that are done, and says whether the wait is over. */
static bool is_over(msv_request *const **requests, size_t *count, msv_await_mode mode) {
    for (; *count && (!**requests || (mode == MSV_AWAIT_ALL && !(**requests)->pending)); --*count)
        ++*requests;
    if (mode == MSV_AWAIT_ANY)
        for (size_t i = 0; i < *count; i++)
            if ((*requests)[i] && !(*requests)[i]->pending)
                return true;
    return *count == 0;
}

void msv_await_many(msv_call *call, msv_request *const *requests, size_t count, msv_await_mode mode) {
    msv_comm *comm = call->comm;
    msv_context *context = comm->context;
    /* A thread that spins would keep the lock from the others. */
    const unsigned spins = comm->host.crowded || context->concurrent ? 0 : SPINS;
    unsigned idle = 0;
    msv_watch watch;
    watch.rests = 0;
    msv_lateness lateness;
    bool is_timed = false;
    if (MSV_UNLIKELY(call->guard)) {
        msv_checksums_on_polling(context);
        is_timed = msv_lateness_begin(&lateness, call);
    }
    for (unsigned turn = 1; !is_over(&requests, &count, mode); turn++) {
        const uint64_t events = context->events;
        msv_request *first = requests[0];
        if (MSV_UNLIKELY(is_timed))
            msv_lateness_turn(&lateness, first);
        const bool focused = count == 1 && first->kind->advance;
        if (focused)
            first->kind->advance(first);
        if (!focused || (first->pending && (turn % FOCUSED_POLLS == 0 || idle == spins)))
            context->hooks->progress(context);
        if (context->events != events) {
            idle = 0;
        } else if (idle < spins) {
            idle++;
        } else {
            rest(comm);
            msv_watch_rest(&watch, (msv_waiting){call, requests, count, mode});
        }
    }
    if (MSV_UNLIKELY(is_timed))
        msv_lateness_end(&lateness, context);
    msv_advance_others(call, 0);
}

void msv_poll(msv_call *call) {
    const msv_comm *comm = call->comm;
    msv_context *context = comm->context;
    const uint64_t events = context->events;
    msv_progress_in(call);
    if (context->events != events) {
        context->failed_tests = 0;
    } else if (++context->failed_tests % TESTS_FOR_A_REST == 0 || comm->host.crowded) {
        rest(comm);
        (void)msv_watch_show_presence(context);
    }
}
