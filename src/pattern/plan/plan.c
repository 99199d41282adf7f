/* Making a plan from its entries, and freeing it. */
#include "pattern/plan/plan.h"

#include "ops/coll/steps.h"
#include "pattern/plan/state.h"

enum { FIRST_ARRAYS = 8 };

const msv_layout *msv_entry_layout(const msv_plan_entry *entry, int side) {
    const msv_layout *layout = side == MSV_SEND_SIDE ? entry->send : entry->recv;
    return entry->peer != MSV_NOBODY && layout && msv_facts(layout)->bytes ? layout : NULL;
}

static bool build_channels(msv_call *call, const msv_plan_spec *spec, const msv_ranked *order, int which,
                           msv_plan *plan) {
    msv_plan_side *side = &plan->sides[which];
    msv_plan_form *form = plan->forms;
    side->channels = msv_plan_allocate(call, side->layout_count, sizeof *side->channels);
    if (!side->channels)
        return false;
    form->extent[which] =
        plan->has_frames ? plan->frames[which].elements * plan->type.size : spec->extent[which];
    msv_plan_channel *channel = NULL;
    for (size_t i = 0, filled = 0; i < spec->count; i++) {
        const msv_layout *layout = msv_entry_layout(&spec->entries[order[i].index], which);
        if (!layout)
            continue;
        if (!channel || channel->peer != order[i].rank) {
            channel = &side->channels[side->channel_count++];
            channel->peer = order[i].rank;
            channel->first = filled;
            side->channels_below += channel->peer < call->comm->rank;
            side->own = channel->peer == call->comm->rank ? channel : side->own;
        }
        MSV_ASSERT(msv_facts(layout)->low >= 0 && filled < side->layout_count);
        channel->count++;
        msv_layout_retain(layout);
        form->layouts[which][filled++] = layout;
        form->bytes[which] += msv_facts(layout)->bytes;
        form->extent[which] = msv_max_size(form->extent[which], (size_t)msv_facts(layout)->high);
    }
    if (!plan->any_type)
        return true;
    const size_t rows = form->bytes[which] / form->row_bytes;
    side->rows = msv_plan_allocate(call, rows, sizeof *side->rows);
    if (side->rows)
        msv_copy(side->rows, spec->rows[which], rows * sizeof *side->rows);
    return side->rows;
}

/* Makes room for what one array needs between nodes. */
static bool reserve_channel_staging(msv_call *call, const msv_plan *plan, int which) {
    const msv_plan_side *side = &plan->sides[which];
    for (msv_plan_channel *channel = side->channels; channel < side->channels + side->channel_count;
         channel++) {
        size_t bytes = 0;
        bool scattered = channel->count > 1;
        for (size_t i = channel->first; i < channel->first + channel->count; i++) {
            bytes += msv_facts(plan->forms->layouts[which][i])->bytes;
            scattered |= msv_layout_buffer(plan->forms->layouts[which][i], NULL).layout != NULL;
        }
        bytes = msv_transfer_staging_bytes(call->comm, channel->peer, bytes, scattered);
        if (bytes && !msv_scratch_take(call, &channel->staging, bytes))
            return false;
    }
    return true;
}

static bool fill(msv_workspace *work, const msv_plan_spec *spec, msv_plan *plan) {
    msv_call *call = work->call;
    msv_list_init(&plan->orphan.in_comm);
    plan->orphan.request = &plan->request;
    plan->type = spec->type;
    plan->any_type = spec->rows[MSV_SEND_SIDE];
    plan->picks_members = spec->picks_members;
    plan->has_frames = spec->frames[MSV_SEND_SIDE];
    for (int side = 0; plan->has_frames && side < MSV_SIDES; side++)
        plan->frames[side] = *spec->frames[side];
    plan->apart = spec->apart;
    plan->disjoint = spec->disjoint;
    msv_ranked *order = msv_workspace_take(work, spec->count, sizeof *order);
    if (!order)
        return false;
    for (size_t i = 0; i < spec->count; i++) {
        const msv_plan_entry *entry = &spec->entries[i];
        if (entry->peer != MSV_NOBODY && !msv_call_check_rank(call, "peer", entry->peer))
            return false;
        order[i] = (msv_ranked){entry->peer, i};
        for (int side = 0; side < MSV_SIDES; side++)
            plan->sides[side].layout_count += msv_entry_layout(entry, side) != NULL;
    }
    msv_ranked_sort(order, spec->count);
    plan->forms = msv_plan_form_new(call, plan, spec->type.size);
    for (int side = 0; side < MSV_SIDES; side++)
        if (!plan->forms || !build_channels(call, spec, order, side, plan) ||
            !reserve_channel_staging(call, plan, side))
            return false;
    return msv_plan_reserve_arrays(call, plan, FIRST_ARRAYS) &&
           (!spec->reduces ||
            msv_plan_reserve_staging(call, plan, plan->forms->bytes[MSV_SEND_SIDE], spec->type.size));
}

void msv_plan_release(msv_plan *plan) {
    if (!plan)
        return;
    MSV_ASSERT(plan->request.pending == 0 && !plan->is_active);
    while (plan->forms) {
        msv_plan_form *form = plan->forms;
        plan->forms = form->next;
        msv_plan_form_free(plan, form);
    }
    for (int side = 0; side < MSV_SIDES; side++) {
        for (size_t i = 0; i < plan->sides[side].channel_count; i++) {
            msv_layout_release(plan->sides[side].channels[i].group);
            msv_free(plan->sides[side].channels[i].staging.data);
        }
        msv_free(plan->sides[side].channels);
        msv_free(plan->sides[side].rows);
    }
    msv_free(plan->arrays);
    msv_free(plan->staging);
    msv_comm_release(plan->comm);
    msv_free(plan);
}

msv_plan *msv_plan_renew(msv_call *call, msv_plan *plan) {
    if (!msv_synchronize(call) || !plan) {
        msv_plan_release(plan);
        return NULL;
    }
    msv_comm_retain(call->comm);
    msv_comm_release(plan->comm);
    plan->comm = call->comm;
    /* With a tag for each direction, a run never takes the messages of a peer that runs the other way. */
    for (int side = 0; side < MSV_SIDES; side++)
        plan->tags[side] = msv_comm_new_tag(call->comm);
    return plan;
}

msv_plan *msv_plan_make(msv_call *call, const msv_plan_spec *spec) {
    msv_workspace work;
    msv_workspace_open(&work, call);
    msv_plan *plan = call->error ? NULL : msv_plan_allocate(call, 1, sizeof *plan);
    const bool filled = plan && fill(&work, spec, plan);
    if (!spec->agreed)
        msv_plan_compare_ends(&work, filled ? plan : NULL);
    msv_workspace_close(&work);
    return msv_plan_renew(call, plan);
}

void msv_entry_add(msv_call *call, msv_entry_list *list, msv_side side, int peer, const msv_layout *layout) {
    if (!layout || !msv_vec_make_room(list, sizeof *list->data, list->len + 1)) {
        msv_layout_release(layout);
        msv_call_out_of_memory(call, (list->len + 1) * sizeof *list->data);
        return;
    }
    list->data[list->len++] =
        side == MSV_SEND_SIDE ? (msv_plan_entry){peer, layout, NULL} : (msv_plan_entry){peer, NULL, layout};
}

msv_plan *msv_plan_of_entries(msv_call *call, msv_entry_list *list, msv_plan_spec spec) {
    spec.entries = list->data;
    spec.count = list->len;
    spec.agreed = true;
    msv_plan *plan = msv_plan_make(call, &spec);
    for (size_t i = 0; i < list->len; i++)
        msv_layout_release(list->data[i].send ? list->data[i].send : list->data[i].recv);
    msv_vec_release(list);
    return plan;
}
