/* Making a plan from its entries, and freeing it. */
#include "pattern/plan/plan.h"

#include "ops/coll/steps.h"
#include "pattern/plan/state.h"

enum { FIRST_ARRAYS = 8 };

/* NULL if the entry moves nothing on that side. */
static const msv_layout *layout_of(const msv_plan_entry *entry, int side) {
    const msv_layout *layout = side == MSV_SEND_SIDE ? entry->send : entry->recv;
    return entry->peer != MSV_NOBODY && layout && msv_facts(layout)->bytes ? layout : NULL;
}

static bool lay_lanes(msv_call *call, const msv_plan_spec *spec, const msv_ranked *order, int which,
                      msv_plan *plan) {
    msv_plan_side *side = &plan->sides[which];
    msv_plan_form *form = plan->forms;
    side->lanes = msv_plan_allocate(call, side->layout_count, sizeof *side->lanes);
    if (!side->lanes)
        return false;
    form->extent[which] = which == MSV_SEND_SIDE ? spec->send_extent : spec->recv_extent;
    msv_plan_lane *lane = NULL;
    for (size_t i = 0, laid = 0; i < spec->count; i++) {
        const msv_layout *layout = layout_of(&spec->entries[order[i].index], which);
        if (!layout)
            continue;
        if (!lane || lane->peer != order[i].rank) {
            lane = &side->lanes[side->lane_count++];
            lane->peer = order[i].rank;
            lane->first = laid;
            side->lanes_below += lane->peer < call->comm->rank;
            side->own = lane->peer == call->comm->rank ? lane : side->own;
        }
        lane->count++;
        msv_layout_retain(layout);
        form->layouts[which][laid++] = layout;
        form->bytes[which] += msv_facts(layout)->bytes;
        form->extent[which] = msv_max_size(form->extent[which], (size_t)msv_facts(layout)->high);
    }
    if (!plan->any_type)
        return true;
    const size_t rows = form->bytes[which] / form->row_bytes;
    side->rows = msv_plan_allocate(call, rows, sizeof *side->rows);
    if (side->rows)
        msv_copy(side->rows, which == MSV_SEND_SIDE ? spec->send_rows : spec->recv_rows,
                 rows * sizeof *side->rows);
    return side->rows;
}

/* Makes room for what one array needs between nodes. */
static bool hold_lane_staging(msv_call *call, const msv_plan *plan, int which) {
    const msv_plan_side *side = &plan->sides[which];
    for (msv_plan_lane *lane = side->lanes; lane < side->lanes + side->lane_count; lane++) {
        size_t bytes = 0;
        bool scattered = lane->count > 1;
        for (size_t i = lane->first; i < lane->first + lane->count; i++) {
            bytes += msv_facts(plan->forms->layouts[which][i])->bytes;
            scattered |= msv_layout_buffer(plan->forms->layouts[which][i], NULL).layout != NULL;
        }
        bytes = scattered ? msv_transfer_staging_bytes(call->comm, lane->peer, bytes) : 0;
        if (bytes && !msv_scratch_take(call, &lane->staging, bytes))
            return false;
    }
    return true;
}

static bool fill(msv_workspace *work, const msv_plan_spec *spec, msv_plan *plan) {
    msv_call *call = work->call;
    plan->type = spec->type;
    plan->any_type = spec->send_rows;
    plan->picks_members = spec->picks_members;
    plan->has_frames = spec->send_frame;
    if (plan->has_frames) {
        plan->frames[MSV_SEND_SIDE] = *spec->send_frame;
        plan->frames[MSV_RECV_SIDE] = *spec->recv_frame;
    }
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
            plan->sides[side].layout_count += layout_of(entry, side) != NULL;
    }
    msv_ranked_sort(order, spec->count);
    plan->forms = msv_plan_form_new(call, plan, spec->type.size);
    for (int side = 0; side < MSV_SIDES; side++)
        if (!plan->forms || !lay_lanes(call, spec, order, side, plan) || !hold_lane_staging(call, plan, side))
            return false;
    return msv_plan_hold_arrays(call, plan, FIRST_ARRAYS) &&
           (!spec->reduces ||
            msv_plan_hold_staging(call, plan, plan->forms->bytes[MSV_SEND_SIDE], spec->type.size));
}

void msv_plan_release(msv_plan *plan) {
    if (!plan)
        return;
    while (plan->forms) {
        msv_plan_form *form = plan->forms;
        plan->forms = form->next;
        msv_plan_form_free(plan, form);
    }
    for (int side = 0; side < MSV_SIDES; side++) {
        for (size_t i = 0; i < plan->sides[side].lane_count; i++) {
            msv_layout_release(plan->sides[side].lanes[i].group);
            msv_free(plan->sides[side].lanes[i].staging.data);
        }
        msv_free(plan->sides[side].lanes);
        msv_free(plan->sides[side].rows);
    }
    msv_free(plan->arrays);
    msv_free(plan->staging);
    msv_free(plan);
}

msv_plan *msv_plan_renew(msv_call *call, msv_plan *plan) {
    if (!msv_synchronize(call) || !plan) {
        msv_plan_release(plan);
        return NULL;
    }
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
