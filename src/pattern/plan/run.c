/* Running a plan. Its messages are never empty, so a rank whose run fails sends empty ones, and drops those
 * that it gets. */
#include "ops/comm/life.h"
#include "pattern/plan/plan.h"
#include "pattern/plan/state.h"

static void advance(msv_request *request) {
    const msv_plan *plan = MSV_CONTAINER(request, msv_plan, request);
    for (int side = 0; side < MSV_SIDES; side++)
        for (size_t i = 0; i < plan->sides[side].channel_count; i++)
            if (!plan->sides[side].channels[i].transfer.done)
                msv_transfer_advance(&plan->sides[side].channels[i].transfer);
}

static void list_buffers(const msv_request *request, msv_pinning *pinning) {
    const msv_plan *plan = MSV_CONTAINER(msv_unconst(request), msv_plan, request);
    for (const msv_plan_array *array = plan->arrays; array < plan->arrays + plan->array_count; array++)
        for (int side = 0; side < MSV_SIDES; side++) {
            const msv_region used = msv_region_of(array->base[side], array->form->bytes[side], MSV_BYTE_TYPE);
            msv_pin_region(pinning, &used, side == plan->from ? MSV_PIN_READ : MSV_PIN_WRITTEN);
        }
}

static void list_edges(const msv_request *request, msv_edge_visitor *visit, void *state) {
    const msv_plan *plan = MSV_CONTAINER(msv_unconst(request), msv_plan, request);
    for (int sends = 0; sends < 2; sends++) {
        const msv_plan_side *side = &plan->sides[sends ? plan->from : !plan->from];
        for (size_t i = 0; i < side->channel_count; i++)
            msv_transfer_list_edge(&side->channels[i].transfer, sends, visit, state);
    }
}

static const msv_request_kind plan_request = {advance, list_edges, list_buffers, NULL, NULL};

/* A channel's message: its layouts in the first array, then in the second, and so on. */
MSV_INLINE msv_region message_of(const msv_plan *plan, int side, const msv_plan_channel *channel) {
    const msv_plan_array *arrays = plan->arrays;
    if (channel->count == 1 && plan->array_count == 1)
        return msv_plan_view(arrays, side, arrays->form->firsts[side][channel->index], plan->message_type);
    msv_layout_group_clear(channel->group);
    char *base = NULL; /* a field may have nothing for this peer */
    for (const msv_plan_array *array = arrays; array < arrays + plan->array_count; array++) {
        const msv_plan_range range = msv_plan_range_of(array->form, side, channel);
        base = base || range.first == range.end ? base : array->base[side];
        for (size_t i = range.first; i < range.end; i++)
            msv_layout_group_add(channel->group, array->base[side], array->form->layouts[side][i]);
    }
    return (msv_region){base, channel->group, msv_facts(channel->group)->bytes, plan->message_type};
}

MSV_INLINE msv_transfer *prepare(msv_plan *plan, int side, msv_plan_channel *channel) {
    msv_transfer *transfer = &channel->transfer;
    msv_transfer_init(transfer, &plan->call, &plan->request.pending, channel->peer, plan->tags[plan->from]);
    transfer->kept = &channel->staging;
    transfer->outlives_call = plan->caller == MSV_PLAN_BEGUN;
    transfer->is_planned = plan->caller != MSV_PLAN_STEP;
    if (!plan->repeats)
        channel->message =
            plan->stage == MSV_PLAN_RUNNING ? message_of(plan, side, channel) : msv_no_region();
    transfer->data.region = channel->message;
    transfer->done = true; /* unless it is started */
    return transfer;
}

static void post_receives(msv_plan *plan) {
    const int to = !plan->from;
    const msv_plan_side *side = &plan->sides[to];
    size_t staged = 2 * plan->chunk_bytes;
    for (size_t i = 0; i < side->channel_count; i++) {
        msv_plan_channel *channel = &side->channels[i];
        msv_transfer *transfer = prepare(plan, to, channel);
        msv_region *region = &transfer->data.region;
        if (plan->folds && region->bytes) {
            *region = msv_region_of(plan->staging + staged, region->bytes, region->type);
            staged += region->bytes;
            MSV_ASSERT(staged <= plan->staging_bytes);
        }
        if (channel != side->own)
            msv_transfer_receive(transfer);
    }
}

/* Each rank starts with the next one up, so that no rank is sent to by all at once.
 * A run that has failed waits for its peers between nodes to take their receives back from MPI. */
static void post_sends(msv_plan *plan) {
    const msv_plan_side *side = &plan->sides[plan->from];
    for (size_t step = 0, i = side->channels_below; step < side->channel_count; step++, i++) {
        msv_plan_channel *channel = &side->channels[i < side->channel_count ? i : i - side->channel_count];
        msv_transfer *transfer = prepare(plan, plan->from, channel);
        if (channel != side->own)
            msv_transfer_send(transfer, plan->stage == MSV_PLAN_DRAINING && plan->comm->spans);
    }
}

static void copy_own(const msv_plan *plan) {
    const msv_plan_channel *from = plan->sides[plan->from].own;
    const msv_plan_channel *to = plan->sides[!plan->from].own;
    MSV_ASSERT(to && from->count == to->count &&
               from->transfer.data.region.bytes == to->transfer.data.region.bytes);
    if (plan->folds) {
        msv_region_read(&from->transfer.data.region, 0, to->transfer.data.region.base,
                        to->transfer.data.region.bytes);
        return;
    }
    for (size_t k = 0; k < plan->array_count; k++) {
        const msv_plan_array *array = &plan->arrays[k];
        const msv_plan_range sent = msv_plan_range_of(array->form, plan->from, from);
        const msv_plan_range received = msv_plan_range_of(array->form, !plan->from, to);
        for (size_t i = 0; i < sent.end - sent.first; i++) {
            const msv_region source = msv_plan_view(array, plan->from, sent.first + i, MSV_BYTE_TYPE);
            const msv_region target = msv_plan_view(array, !plan->from, received.first + i, MSV_BYTE_TYPE);
            msv_region_copy(&target, 0, &source, 0, source.bytes);
        }
    }
}

MSV_COLD static bool refuse_short(msv_call *call, const msv_transfer *transfer) {
    if (transfer->total == 0)
        return msv_call_fail(call, MSV_ERR_PEER, "the call failed on rank %d", transfer->peer);
    return msv_call_fail(call, MSV_ERR_COUNT,
                         "rank %d sent %zu bytes, and the arrays of this run take %zu from it",
                         transfer->peer, transfer->total, transfer->data.region.bytes);
}

static msv_status finish(msv_call *call, msv_plan *plan) {
    msv_await(call, &plan->request);
    plan->stage = MSV_PLAN_IDLE;
    if (plan->is_active)
        msv_active_close(&plan->active);
    plan->is_active = false;
    if (MSV_UNLIKELY(plan->call.error)) {
        msv_list_remove(&plan->orphan.in_comm);
        msv_show_pending(plan->comm->context);
        call->error = plan->call.error;
        return (msv_status){0};
    }
    const msv_plan_side *side = &plan->sides[!plan->from];
    for (const msv_plan_channel *channel = side->channels; channel < side->channels + side->channel_count;
         channel++) {
        if (MSV_UNLIKELY(channel != side->own &&
                         channel->transfer.total != channel->transfer.data.region.bytes)) {
            refuse_short(call, &channel->transfer);
            return (msv_status){0};
        }
    }
    if (plan->folds)
        msv_plan_fold(plan);
    return msv_status_of(plan->bytes_due, plan->message_type);
}

/* Waits for the empty messages of a begin that failed, and refuses a plan that is running. */
MSV_COLD static bool make_idle(msv_call *call, msv_plan *plan) {
    if (plan->stage == MSV_PLAN_RUNNING)
        return msv_call_fail(
            call, MSV_ERR_STATE, "the plan is still running: %s at %s:%d has had no msv_plan_end",
            plan->call.name, plan->call.site.file ? plan->call.site.file : "?", plan->call.site.line);
    msv_await(call, &plan->request);
    msv_list_remove(&plan->orphan.in_comm);
    msv_show_pending(plan->comm->context);
    plan->stage = MSV_PLAN_IDLE;
    return true;
}

/* Returns whether there is a run to finish, which may be one that has failed. */
static bool start(msv_call *call, msv_plan *plan, msv_plan_caller caller, const msv_buffer *array,
                  const msv_op *op, const msv_plan_options *options) {
    if (MSV_UNLIKELY(plan->stage != MSV_PLAN_IDLE) && !make_idle(call, plan))
        return false;
    MSV_ASSERT(plan->request.pending == 0 && !plan->is_active);
    plan->caller = caller;
    plan->stage =
        msv_plan_bind(call, plan, array, op, options) && !call->error ? MSV_PLAN_RUNNING : MSV_PLAN_DRAINING;
    plan->call = msv_call_copy(call);
    plan->request = (msv_request){&plan_request, &plan->call, 0};
    post_receives(plan);
    post_sends(plan);
    if (plan->sides[MSV_SEND_SIDE].own && plan->stage == MSV_PLAN_RUNNING)
        copy_own(plan);
    return true;
}

msv_status msv_plan_step(msv_call *call, msv_plan *plan, msv_buffer array, msv_op op,
                         const msv_plan_options *options) {
    return start(call, plan, MSV_PLAN_STEP, &array, op ? &op : NULL, options) ? finish(call, plan)
                                                                              : (msv_status){0};
}

/* ---- The program's calls ---- */

MSV_INLINE bool enter(msv_call *call, const msv_plan *plan, const char *name, msv_site site) {
    return MSV_LIKELY(plan) ? msv_call_enter(call, plan->comm, name, site)
                            : msv_fail(name, site, MSV_ERR_STATE, "the plan is NULL");
}

/* For a run that goes on after its call. */
static void activate(msv_plan *plan) {
    plan->is_active = true;
    msv_active_init(&plan->active, &plan->request);
    msv_active_open(&plan->active);
    if (MSV_LIKELY(!plan->comm->settings.check))
        return;
    const msv_plan_side *from = &plan->sides[plan->from];
    const msv_plan_side *to = &plan->sides[!plan->from];
    for (size_t i = 0; i < from->channel_count; i++)
        msv_checksum_steady(&plan->active, "the source", &from->channels[i].transfer.data.region);
    for (size_t i = 0; !plan->folds && i < to->channel_count; i++)
        msv_checksum_until_written(&plan->active, "the destination", &to->channels[i].transfer.data.region,
                                   (msv_writer){msv_transfer_next_write, &to->channels[i].transfer});
}

/* Peers wait for it as for any other run. */
MSV_COLD static void leave_draining(msv_plan *plan) {
    msv_list_append(&plan->comm->orphans, &plan->orphan.in_comm);
    msv_show_pending(plan->comm->context);
    if (plan->comm->spans)
        msv_helper_poll_mpi(plan->comm->context);
}

static msv_status run(const char *name, msv_plan *plan, const msv_buffer *array, const msv_op *op, bool waits,
                      const msv_plan_options *options, msv_site site) {
    msv_call call;
    if (!enter(&call, plan, name, MSV_SITE(options, site)))
        return msv_call_refused();
    const bool started = start(&call, plan, waits ? MSV_PLAN_RUN : MSV_PLAN_BEGUN, array, op, options);
    if (started && !waits && plan->stage == MSV_PLAN_RUNNING)
        activate(plan);
    else if (started && !waits)
        leave_draining(plan);
    return msv_call_leave(&call, started && waits ? finish(&call, plan) : (msv_status){0});
}

msv_status msv_plan_run_at(msv_plan *plan, msv_buffer array, const msv_plan_options *options, msv_site site) {
    return run("msv_plan_run", plan, &array, NULL, true, options, site);
}

msv_status msv_plan_begin_at(msv_plan *plan, msv_buffer array, const msv_plan_options *options,
                             msv_site site) {
    return run("msv_plan_begin", plan, &array, NULL, false, options, site);
}

msv_status msv_plan_reduce_at(msv_plan *plan, msv_buffer array, msv_op op, const msv_plan_options *options,
                              msv_site site) {
    return run("msv_plan_reduce", plan, &array, &op, true, options, site);
}

msv_status msv_plan_reduce_begin_at(msv_plan *plan, msv_buffer array, msv_op op,
                                    const msv_plan_options *options, msv_site site) {
    return run("msv_plan_reduce_begin", plan, &array, &op, false, options, site);
}

static bool check_begun(msv_call *call, const msv_plan *plan) {
    return plan->stage != MSV_PLAN_IDLE ||
           msv_call_fail(call, MSV_ERR_STATE, "the plan is not running: no begin came before this call");
}

bool msv_plan_test_at(msv_plan *plan, const msv_options *options, msv_site site) {
    msv_call call;
    if (!enter(&call, plan, "msv_plan_test", MSV_SITE(options, site)))
        return false;
    const bool begun = check_begun(&call, plan);
    if (begun && plan->request.pending)
        msv_poll(&call, (msv_request *[]){&plan->request}, 1);
    const bool ready = begun && !plan->request.pending;
    msv_call_end(&call);
    return ready;
}

msv_status msv_plan_end_at(msv_plan *plan, const msv_options *options, msv_site site) {
    msv_call call;
    if (!enter(&call, plan, "msv_plan_end", MSV_SITE(options, site)))
        return msv_call_refused();
    return msv_call_leave(&call, check_begun(&call, plan) ? finish(&call, plan) : (msv_status){0});
}

msv_status msv_plan_free_at(msv_plan *plan, const msv_options *options, msv_site site) {
    /* Closing the communicator has waited for a begin that failed. */
    if (plan && (plan->stage == MSV_PLAN_RUNNING ||
                 (plan->stage == MSV_PLAN_DRAINING && !msv_comm_is_over(plan->comm)))) {
        msv_call call;
        if (!enter(&call, plan, "msv_plan_free", MSV_SITE(options, site)))
            return msv_call_refused();
        make_idle(&call, plan);
        const msv_status status = msv_call_leave(&call, (msv_status){0});
        if (status.error)
            return status;
    }
    msv_plan_release(plan);
    return (msv_status){0};
}

void msv_plan_dispose(msv_plan *plan, bool unwinding, msv_site site) {
    msv_call call;
    if (plan && plan->stage != MSV_PLAN_IDLE && !msv_comm_is_over(plan->comm) &&
        enter(&call, plan, "msv_plan_dispose", site)) {
        if (unwinding)
            msv_await_unwinding(&call, &plan->request);
        plan->folds = false;
        (void)finish(&call, plan);
        msv_call_end(&call);
    }
    /* A run that outlasted the job's end was reported then, and its communicator still refers to it. */
    if (plan && plan->stage != MSV_PLAN_RUNNING)
        (void)msv_plan_free_at(plan, NULL, site);
}
