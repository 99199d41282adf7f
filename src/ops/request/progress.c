#include "ops/request/progress.h"

#include "ops/check/checksum.h"
#include "ops/check/watch.h"
#include "ops/profile/profile.h"
#include "ops/request/idle.h"

enum {
    SPINS = 256,        /* fruitless polls before a wait looks at the clock */
    FOCUSED_POLLS = 32, /* of one request, for each poll of everything */
    TESTS_FOR_A_REST = 16,
    MAX_POLLS_IN_A_TEST = 1024
};

void msv_progress_in(const msv_call *call) {
    if (call->is_guarded)
        msv_checksums_on_polling(call->context);
    call->comm->context->hooks->progress(call->comm->context);
}

/* Skips the requests at the front that are done, and says whether the wait is over. */
static bool is_over(msv_waiting *waiting) {
    const bool all = waiting->mode == MSV_AWAIT_ALL;
    for (; waiting->count && (!*waiting->requests || (all && !(*waiting->requests)->pending));
         waiting->count--)
        waiting->requests++;
    for (size_t i = 0; !all && i < waiting->count; i++)
        if (waiting->requests[i] && !waiting->requests[i]->pending)
            return true;
    return waiting->count == 0;
}

static void count_waiters(msv_context *context, uint32_t change) {
    MSV_SET_HINT(context->doorbell->waiters, MSV_HINT(context->doorbell->waiters) + change);
}

static MSV_NOINLINE void wait_for(msv_waiting *waiting) {
    const msv_call *call = waiting->call;
    msv_context *context = call->comm->context;
    const unsigned spins = msv_wait_spins(context) ? SPINS : 0;
    unsigned idle = 0;
    msv_idleness idleness;
    msv_idleness_begin(&idleness);
    msv_watch watch;
    watch.start = 0;
    msv_lateness lateness;
    const bool is_timed = MSV_UNLIKELY(call->is_guarded) && msv_lateness_begin(&lateness, call);
    count_waiters(context, 1);
    uint64_t events = context->events;
    for (unsigned turn = 1;; turn++) {
        msv_request *first = waiting->requests[0];
        if (MSV_UNLIKELY(is_timed))
            msv_lateness_turn(&lateness, first);
        const bool focused = waiting->count == 1 && first->kind->advance;
        if (focused)
            first->kind->advance(first);
        if (!focused || (first->pending && (turn % FOCUSED_POLLS == 0 || idle == spins)))
            context->hooks->progress(context);
        if (context->events == events && idle == spins) {
            msv_idle(&idleness, waiting);
            if (context->events == events)
                msv_watch_idle(&watch, waiting, idleness.latest);
        }
        idle += idle < spins;
        if (context->events == events)
            continue;
        events = context->events;
        idle = 0;
        if (idleness.since != 0)
            msv_idleness_end(&idleness, context);
        if (is_over(waiting))
            break;
    }
    count_waiters(context, (uint32_t)-1);
    if (MSV_UNLIKELY(is_timed))
        msv_lateness_end(&lateness, context);
}

void msv_await_many(msv_call *call, msv_request *const *requests, size_t count, msv_await_mode mode) {
    msv_waiting waiting = {call, requests, count, mode};
    if (MSV_UNLIKELY(call->is_guarded))
        msv_checksums_on_polling(call->context);
    if (!is_over(&waiting))
        wait_for(&waiting);
    msv_advance_others(call, 0);
}

void msv_take_in(const msv_call *call, size_t patience) {
    const msv_context *context = call->comm->context;
    for (size_t polls = 0, idle = 0; polls < MAX_POLLS_IN_A_TEST + 16 * patience && idle <= patience;
         polls++) {
        const uint64_t events = context->events;
        msv_progress_in(call);
        idle = context->events == events ? idle + 1 : 0;
        if (idle && !context->transfers)
            return;
    }
}

void msv_poll(msv_call *call, msv_request *const *requests, size_t count) {
    msv_context *context = call->comm->context;
    const uint64_t events = context->events;
    msv_take_in(call, 0);
    if (context->events != events) {
        context->failed_tests = 0;
    } else if (++context->failed_tests % TESTS_FOR_A_REST == 1 || context->yields) {
        msv_idle_between_tests(&(msv_waiting){call, requests, count, MSV_AWAIT_ANY});
        msv_watch_show_presence(context, msv_time());
    }
}
