/* Making a plan from its entries, and freeing it. */
#include "pattern/plan/plan.h"

#include "ops/coll/steps.h"
#include "pattern/plan/state.h"

enum { FIRST_ARRAYS = 8 };

const msv_layout *msv_entry_layout(const msv_plan_entry *entry, int side) {
    const msv_layout *layout = side == MSV_SEND_SIDE ? entry->send : entry->recv;
    return entry->peer != MSV_NOBODY && layout && msv_facts(layout)->bytes ? layout : NULL;
}

/* Some of the entries, in order of peer. */
typedef struct sorted_entries {
    const msv_plan_entry *entries;
    const msv_ranked *order;
    size_t count;
    size_t layout_count[MSV_SIDES];
} sorted_entries;

static sorted_entries sort_entries(const msv_plan_spec *spec, size_t first, size_t end, msv_ranked *order) {
    sorted_entries sorted = {spec->entries, order, end - first, {0}};
    for (size_t i = first; i < end; i++) {
        order[i - first] = (msv_ranked){spec->entries[i].peer, i};
        for (int side = 0; side < MSV_SIDES; side++)
            sorted.layout_count[side] += msv_entry_layout(&spec->entries[i], side) != NULL;
    }
    msv_ranked_sort(order, sorted.count);
    return sorted;
}

static const msv_layout *layout_at(const sorted_entries *sorted, size_t index, int side) {
    return msv_entry_layout(&sorted->entries[sorted->order[index].index], side);
}

static bool build_channels(msv_call *call, const sorted_entries *all, int which, msv_plan_side *side) {
    side->channels = msv_plan_allocate(call, msv_min_size(all->layout_count[which], (size_t)call->comm->size),
                                       sizeof *side->channels);
    if (!side->channels)
        return false;
    msv_plan_channel *channel = NULL;
    for (size_t i = 0; i < all->count; i++) {
        if (!layout_at(all, i, which))
            continue;
        if (!channel || channel->peer != all->order[i].rank) {
            channel = &side->channels[side->channel_count];
            channel->index = side->channel_count++;
            channel->peer = all->order[i].rank;
            side->channels_below += channel->peer < call->comm->rank;
            side->own = channel->peer == call->comm->rank ? channel : side->own;
        }
        channel->count++;
    }
    return true;
}

static void add_layouts(const sorted_entries *own, const msv_plan_side *side, int which,
                        msv_plan_form *form) {
    for (size_t channel = 0, i = 0, filled = 0; channel < side->channel_count; channel++) {
        for (; i < own->count && own->order[i].rank <= side->channels[channel].peer; i++) {
            const msv_layout *layout = layout_at(own, i, which);
            if (!layout)
                continue;
            MSV_ASSERT(msv_facts(layout)->low >= 0 && filled < form->layout_count[which]);
            msv_layout_retain(layout);
            form->layouts[which][filled++] = layout;
            form->bytes[which] += msv_facts(layout)->bytes;
            form->extent[which] = msv_max_size(form->extent[which], (size_t)msv_facts(layout)->high);
        }
        form->firsts[which][channel + 1] = filled;
    }
}

static msv_plan_form *build_form(msv_call *call, const msv_plan *plan, const msv_plan_spec *spec,
                                 size_t field, const sorted_entries *own) {
    const msv_type type = spec->fields ? spec->fields[field].type : spec->type;
    msv_plan_form *form = msv_plan_form_new(call, plan, own->layout_count, type.size);
    if (!form)
        return NULL;
    form->type = type;
    if (plan->field_count > 1)
        msv_text_append(form->name, sizeof form->name, "the array of field %zu", field + 1);
    for (int side = 0; side < MSV_SIDES; side++) {
        if (plan->has_frames)
            form->frames[side] = spec->fields ? *spec->fields[field].frame : *spec->frames[side];
        form->extent[side] = plan->has_frames ? form->frames[side].elements * type.size : spec->extent[side];
        add_layouts(own, &plan->sides[side], side, form);
    }
    return form;
}

static bool keep_rows(msv_call *call, const msv_plan_spec *spec, int which, msv_plan *plan) {
    msv_plan_side *side = &plan->sides[which];
    const size_t rows = plan->forms->bytes[which] / plan->forms->row_bytes;
    side->rows = msv_plan_allocate(call, rows, sizeof *side->rows);
    if (side->rows)
        msv_copy(side->rows, spec->rows[which], rows * sizeof *side->rows);
    return side->rows;
}

/* Makes room for what one array of each field needs between nodes. */
static bool reserve_channel_staging(msv_call *call, const msv_plan *plan, int which) {
    const msv_plan_side *side = &plan->sides[which];
    for (msv_plan_channel *channel = side->channels; channel < side->channels + side->channel_count;
         channel++) {
        size_t bytes = 0;
        bool scattered = channel->count > 1 || plan->field_count > 1;
        for (const msv_plan_form *form = plan->forms; form; form = form->next) {
            const msv_plan_range range = msv_plan_range_of(form, which, channel);
            for (size_t i = range.first; i < range.end; i++) {
                bytes += msv_facts(form->layouts[which][i])->bytes;
                scattered |= msv_layout_buffer(form->layouts[which][i], NULL).layout != NULL;
            }
        }
        bytes = msv_transfer_staging_bytes(call->comm, channel->peer, bytes, scattered);
        if (bytes && !msv_scratch_take(call, &channel->staging, bytes))
            return false;
    }
    return true;
}

static bool reserve_reduction(msv_call *call, msv_plan *plan) {
    size_t bytes = 0;
    size_t widest = 1;
    for (const msv_plan_form *form = plan->forms; form; form = form->next) {
        bytes += form->bytes[MSV_SEND_SIDE];
        widest = msv_max_size(widest, form->type.size);
    }
    return msv_plan_reserve_staging(call, plan, bytes, widest);
}

static bool fill(msv_workspace *work, const msv_plan_spec *spec, msv_plan *plan) {
    msv_call *call = work->call;
    msv_list_init(&plan->orphan.in_comm);
    plan->orphan.request = &plan->request;
    plan->field_count = spec->fields ? spec->field_count : 1;
    plan->any_type = spec->rows[MSV_SEND_SIDE];
    plan->picks_members = spec->picks_members;
    plan->has_frames = spec->fields || spec->frames[MSV_SEND_SIDE];
    plan->apart = spec->apart;
    plan->disjoint = spec->disjoint;
    for (size_t i = 0; i < spec->count; i++)
        if (spec->entries[i].peer != MSV_NOBODY && !msv_call_check_rank(call, "peer", spec->entries[i].peer))
            return false;
    msv_ranked *order = msv_workspace_take(work, spec->count, sizeof *order);
    if (!order)
        return false;
    sorted_entries sorted = sort_entries(spec, 0, spec->count, order);
    for (int side = 0; side < MSV_SIDES; side++)
        if (!build_channels(call, &sorted, side, &plan->sides[side]))
            return false;
    msv_plan_form **link = &plan->forms;
    for (size_t field = 0; field < plan->field_count; field++, link = &(*link)->next) {
        if (spec->fields && spec->field_count > 1)
            sorted =
                sort_entries(spec, field ? spec->fields[field - 1].end : 0, spec->fields[field].end, order);
        *link = build_form(call, plan, spec, field, &sorted);
        if (!*link)
            return false;
    }
    for (int side = 0; side < MSV_SIDES; side++)
        if ((plan->any_type && !keep_rows(call, spec, side, plan)) ||
            !reserve_channel_staging(call, plan, side))
            return false;
    return msv_plan_reserve_arrays(call, plan, msv_max_size(plan->field_count, FIRST_ARRAYS)) &&
           (!spec->reduces || reserve_reduction(call, plan));
}

void msv_plan_release(msv_plan *plan) {
    if (!plan)
        return;
    MSV_ASSERT(plan->request.pending == 0 && !plan->is_active);
    while (plan->forms) {
        msv_plan_form *form = plan->forms;
        plan->forms = form->next;
        msv_plan_form_free(form);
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
