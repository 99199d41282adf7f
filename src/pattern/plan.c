/* Making a plan, letting it grow, and freeing it. */
#include "pattern/plan_state.h"

#include "ops/coll/steps.h"
#include "pattern/sparse.h"

enum { FIRST_ARRAYS = 8, CHUNK_BYTES = 4096 };

static void *allocate(msv_call *call, size_t count, size_t size) {
    void *block = msv_allocate_zeroed(count, size);
    if (!block)
        msv_call_out_of_memory(call, count * size);
    return block;
}

static size_t layouts_in(const msv_plan *plan) {
    return plan->sides[MSV_SEND_SIDE].layout_count + plan->sides[MSV_RECV_SIDE].layout_count;
}

static msv_plan_form *new_form(msv_call *call, const msv_plan *plan, size_t row_bytes) {
    msv_plan_form *form = allocate(call, 1, sizeof *form + layouts_in(plan) * sizeof(msv_layout *));
    if (form) {
        form->row_bytes = row_bytes;
        form->layouts[MSV_SEND_SIDE] = form->storage;
        form->layouts[MSV_RECV_SIDE] = form->storage + plan->sides[MSV_SEND_SIDE].layout_count;
    }
    return form;
}

static void free_form(const msv_plan *plan, msv_plan_form *form) {
    for (size_t i = 0; i < layouts_in(plan); i++)
        msv_layout_release(form->storage[i]);
    msv_free(form);
}

static bool scale_side(msv_call *call, const msv_plan *plan, int side, msv_plan_form *form) {
    const msv_plan_form *model = plan->forms;
    const size_t *rows = plan->sides[side].rows;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a plan has a form from the start
    if (__builtin_mul_overflow(model->extent[side] / model->row_bytes, form->row_bytes,
                               &form->extent[side]) ||
        form->extent[side] > PTRDIFF_MAX / 8)
        return msv_call_fail(call, MSV_ERR_COUNT, "the size of %zu rows of %zu bytes overflows",
                             model->extent[side] / model->row_bytes, form->row_bytes);
    for (size_t i = 0; i < plan->sides[side].layout_count; i++) {
        const size_t count = msv_facts(model->layouts[side][i])->bytes / model->row_bytes;
        form->layouts[side][i] =
            msv_layout_make_indexed(MSV_BYTE_TYPE, msv_span(rows, count), form->row_bytes);
        if (!form->layouts[side][i])
            return msv_call_out_of_memory(call, count * sizeof *rows);
        form->bytes[side] += count * form->row_bytes;
        rows += count;
    }
    return true;
}

const msv_plan_form *msv_plan_form_for(msv_call *call, msv_plan *plan, size_t row_bytes) {
    msv_plan_form *last = plan->forms;
    while (last->row_bytes != row_bytes && last->next)
        last = last->next;
    if (last->row_bytes == row_bytes)
        return last;
    msv_plan_form *form = new_form(call, plan, row_bytes);
    if (form && scale_side(call, plan, MSV_SEND_SIDE, form) && scale_side(call, plan, MSV_RECV_SIDE, form))
        last->next = form;
    else if (form)
        free_form(plan, form);
    return last->next;
}

bool msv_plan_hold_arrays(msv_call *call, msv_plan *plan, size_t count) {
    if (count <= plan->array_capacity)
        return true;
    msv_plan_array *arrays = allocate(call, count, sizeof *arrays);
    if (!arrays)
        return false;
    msv_free(plan->arrays);
    plan->arrays = arrays;
    for (int side = 0; side < MSV_SIDES; side++) {
        for (size_t i = 0; i < plan->sides[side].lane_count; i++) {
            msv_plan_lane *lane = &plan->sides[side].lanes[i];
            msv_layout *group = msv_layout_make_group(count * lane->count);
            if (!group)
                return msv_call_out_of_memory(call, count * lane->count * sizeof(msv_part));
            msv_layout_release(lane->group);
            lane->group = group;
        }
    }
    plan->array_capacity = count;
    return true;
}

bool msv_plan_hold_staging(msv_call *call, msv_plan *plan, size_t bytes, size_t element_size) {
    const size_t chunk_bytes = msv_max_size(plan->chunk_bytes, msv_round_up(element_size, CHUNK_BYTES));
    bytes += 2 * chunk_bytes;
    if (bytes > plan->staging_bytes) {
        char *staging = msv_allocate_aligned(bytes, CHUNK_BYTES);
        if (!staging)
            return msv_call_out_of_memory(call, bytes);
        msv_free(plan->staging);
        plan->staging = staging;
        plan->staging_bytes = bytes;
    }
    plan->chunk_bytes = chunk_bytes;
    return true;
}

void msv_plan_release(msv_plan *plan) {
    if (!plan)
        return;
    while (plan->forms) {
        msv_plan_form *form = plan->forms;
        plan->forms = form->next;
        free_form(plan, form);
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

/* ---- From entries to lanes ---- */

/* NULL if the entry moves nothing on that side. */
static const msv_layout *layout_of(const msv_plan_entry *entry, int side) {
    const msv_layout *layout = side == MSV_SEND_SIDE ? entry->send : entry->recv;
    return entry->peer != MSV_NOBODY && layout && msv_facts(layout)->bytes ? layout : NULL;
}

static bool lay_lanes(msv_call *call, const msv_plan_spec *spec, const msv_ranked *order, int which,
                      msv_plan *plan) {
    msv_plan_side *side = &plan->sides[which];
    msv_plan_form *form = plan->forms;
    side->lanes = allocate(call, side->layout_count, sizeof *side->lanes);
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
    side->rows = allocate(call, rows, sizeof *side->rows);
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
    plan->forms = new_form(call, plan, spec->type.size);
    for (int side = 0; side < MSV_SIDES; side++)
        if (!plan->forms || !lay_lanes(call, spec, order, side, plan) || !hold_lane_staging(call, plan, side))
            return false;
    return msv_plan_hold_arrays(call, plan, FIRST_ARRAYS) &&
           (!spec->reduces ||
            msv_plan_hold_staging(call, plan, plan->forms->bytes[MSV_SEND_SIDE], spec->type.size));
}

/* ---- Comparing the two ends ---- */

typedef struct note {
    uint64_t bytes, type;
} note;

static note note_of(const msv_layout *layout) {
    return (note){msv_facts(layout)->bytes, msv_type_encode(msv_facts(layout)->type)};
}

static msv_type_text text_of(note what) {
    return what.bytes ? msv_amount_name(what.bytes, msv_type_decode((msv_type_code)what.type))
                      : (msv_type_text){"nothing"};
}

static bool compare_notes(msv_call *call, int peer, const note *sent, size_t sent_count,
                          const msv_layout *const *expected, size_t expected_count) {
    for (size_t i = 0; i < msv_max_size(sent_count, expected_count); i++) {
        const note theirs = i < sent_count ? sent[i] : (note){0};
        const note mine = i < expected_count ? note_of(expected[i]) : (note){0};
        const bool alike = msv_codes_match((msv_type_code)theirs.type, (msv_type_code)mine.type);
        if (!alike || theirs.bytes != mine.bytes)
            return msv_call_fail(call, alike ? MSV_ERR_COUNT : MSV_ERR_TYPE,
                                 "rank %d sends %s, but %s is expected from it (layout %zu between the two)",
                                 peer, text_of(theirs).text, text_of(mine).text, i + 1);
    }
    return true;
}

static void compare_lanes(msv_call *call, const msv_plan *plan, const note *notes, msv_shares arrived) {
    const msv_plan_side *side = &plan->sides[MSV_RECV_SIDE];
    for (size_t heard = 0, awaited = 0;
         !call->error && (heard < arrived.count || awaited < side->lane_count);) {
        const int sender = heard < arrived.count ? arrived.list[heard].rank : INT_MAX;
        const int expected = awaited < side->lane_count ? side->lanes[awaited].peer : INT_MAX;
        const size_t count = sender <= expected ? arrived.list[heard++].bytes / sizeof *notes : 0;
        const msv_plan_lane *lane = expected <= sender ? &side->lanes[awaited++] : &(const msv_plan_lane){0};
        compare_notes(call, sender < expected ? sender : expected, notes, count,
                      plan->forms->layouts[MSV_RECV_SIDE] + lane->first, lane->count);
        notes = count ? notes + count : notes;
    }
}

static void write_notes(msv_workspace *work, const msv_plan *plan, msv_load *load) {
    const msv_plan_side *side = &plan->sides[MSV_SEND_SIDE];
    note *notes = msv_workspace_take(work, side->layout_count, sizeof *notes);
    load->shares.list = msv_workspace_take(work, side->lane_count, sizeof(msv_share));
    if (!notes || !load->shares.list)
        return;
    for (size_t i = 0; i < side->layout_count; i++)
        notes[i] = note_of(plan->forms->layouts[MSV_SEND_SIDE][i]);
    for (size_t i = 0; i < side->lane_count; i++)
        msv_shares_add(&load->shares, side->lanes[i].peer, side->lanes[i].count * sizeof *notes);
    load->data = msv_region_of(notes, side->layout_count * sizeof *notes, msv_type_of(note));
}

/* `plan` is NULL if the call has failed. */
static void compare_ends(msv_workspace *work, const msv_plan *plan) {
    msv_load load = msv_no_load();
    if (plan)
        write_notes(work, plan, &load);
    msv_vec(note) notes = {0};
    msv_shares arrived;
    msv_sparse_step(work, &load, msv_into(&notes), &arrived, NULL);
    if (plan)
        compare_lanes(work->call, plan, notes.data, arrived);
    msv_free(notes.data);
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
    msv_plan *plan = call->error ? NULL : allocate(call, 1, sizeof *plan);
    const bool filled = plan && fill(&work, spec, plan);
    if (!spec->agreed)
        compare_ends(&work, filled ? plan : NULL);
    msv_workspace_close(&work);
    return msv_plan_renew(call, plan);
}
