#include "ops/request/helper.h"

#include "ops/check/checksum.h"
#include "ops/request/idle.h"

#include <math.h>

/* In seconds: how long it stays for the peer's next piece, and between its polls of MPI. */
static const double linger = 20e-6, min_interval = 2e-4, max_interval = 5e-3;

static bool has_work(const msv_context *context) {
    return context->transfers || !msv_list_empty(&context->collecting) ||
           !msv_list_empty(&context->busy_links);
}

/* Says whether anything moved. */
static bool help(msv_context *context) {
    const uint64_t before = context->events;
    context->in_background = true;
    context->without_mpi = !context->concurrent;
    MSV_SET_HINT(context->doorbell->is_stuck, false);
    msv_checksums_on_entering(context);
    msv_checksums_on_polling(context);
    for (double moved_at = msv_time(); !msv_lock_is_wanted(&context->lock);) {
        const uint64_t events = context->events;
        context->hooks->progress(context);
        const double now = msv_time();
        moved_at = context->events == events ? moved_at : now;
        if (now - moved_at > (context->yields ? 0 : linger) ||
            (context->events == events && !has_work(context)))
            break;
    }
    /* A collective here may wait for a third rank, which the peer that rang cannot see. */
    MSV_LIST_EACH (node, &context->collecting) {
        const msv_comm *comm = MSV_CONTAINER(node, msv_comm, in_collecting);
        comm->first_collective->kind->list_edges(comm->first_collective, msv_ring_edge, NULL);
    }
    if (!has_work(context))
        MSV_SET_HINT(context->helper_polls, false);
    context->in_background = context->without_mpi = false;
    return context->events != before;
}

static void *run(void *argument) {
    msv_context *context = argument;
    _Atomic uint32_t *state = &context->doorbell->helper;
    msv_in_background = true;
    msv_lock_prepare_barrier();
    for (double interval = min_interval;;) {
        uint32_t seen = MSV_HELPER_RUNG;
        if (!atomic_compare_exchange_strong(state, &seen, MSV_HELPER_ASLEEP) && seen == MSV_HELPER_STOPPING)
            return NULL;
        bool has_moved = false;
        if ((seen == MSV_HELPER_RUNG || MSV_HINT(context->helper_polls)) &&
            !MSV_HINT(context->doorbell->waiters) && msv_lock_borrow(&context->lock)) {
            has_moved = !MSV_HINT(context->doorbell->waiters) && help(context);
            msv_context_unlock(context);
        }
        interval = has_moved || seen == MSV_HELPER_RUNG ? min_interval : fmin(2 * interval, max_interval);
        msv_futex_wait(state, MSV_HELPER_ASLEEP, MSV_HINT(context->helper_polls) ? interval : -1);
    }
}

void msv_helper_start(msv_context *context) {
    if (!context->settings.progress || MSV_HINT(context->doorbell->helper) != MSV_HELPER_ABSENT)
        return;
    context->doorbell->helper = MSV_HELPER_ASLEEP;
    if (!msv_background_start(&context->helper, run, context))
        context->doorbell->helper = MSV_HELPER_ABSENT;
}

void msv_helper_stop(msv_context *context) {
    if (MSV_HINT(context->doorbell->helper) == MSV_HELPER_ABSENT)
        return;
    context->doorbell->helper = MSV_HELPER_STOPPING;
    msv_futex_wake(&context->doorbell->helper);
    (void)pthread_join(context->helper, NULL);
    context->doorbell->helper = MSV_HELPER_ABSENT;
}
