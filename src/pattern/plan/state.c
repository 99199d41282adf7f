/* A plan's memory, which grows with the arrays that it runs on. */
#include "pattern/plan/state.h"

enum { CHUNK_BYTES = 4096 };

void *msv_plan_allocate(msv_call *call, size_t count, size_t size) {
    void *block = msv_allocate_zeroed(count, size);
    if (!block)
        msv_call_out_of_memory(call, count * size);
    return block;
}

msv_plan_form *msv_plan_form_new(msv_call *call, const msv_plan *plan, const size_t layout_count[MSV_SIDES],
                                 size_t row_bytes) {
    const size_t layouts = layout_count[MSV_SEND_SIDE] + layout_count[MSV_RECV_SIDE];
    const size_t send_firsts = plan->sides[MSV_SEND_SIDE].channel_count + 1;
    const size_t firsts = send_firsts + plan->sides[MSV_RECV_SIDE].channel_count + 1;
    msv_plan_form *form =
        msv_plan_allocate(call, 1, sizeof *form + layouts * sizeof(msv_layout *) + firsts * sizeof(size_t));
    if (!form)
        return NULL;
    form->row_bytes = row_bytes;
    memcpy(form->layout_count, layout_count, sizeof form->layout_count);
    form->layouts[MSV_SEND_SIDE] = form->storage;
    form->layouts[MSV_RECV_SIDE] = form->storage + layout_count[MSV_SEND_SIDE];
    form->firsts[MSV_SEND_SIDE] = (size_t *)(void *)(form->storage + layouts);
    form->firsts[MSV_RECV_SIDE] = form->firsts[MSV_SEND_SIDE] + send_firsts;
    return form;
}

void msv_plan_form_free(msv_plan_form *form) {
    for (size_t i = 0; i < form->layout_count[MSV_SEND_SIDE] + form->layout_count[MSV_RECV_SIDE]; i++)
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
    memcpy(form->firsts[side], model->firsts[side], (plan->sides[side].channel_count + 1) * sizeof(size_t));
    for (size_t i = 0; i < model->layout_count[side]; i++) {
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
    msv_plan_form *form = msv_plan_form_new(call, plan, last->layout_count, row_bytes);
    if (form && scale_side(call, plan, MSV_SEND_SIDE, form) && scale_side(call, plan, MSV_RECV_SIDE, form))
        last->next = form;
    else if (form)
        msv_plan_form_free(form);
    return last->next;
}

bool msv_plan_reserve_arrays(msv_call *call, msv_plan *plan, size_t count) {
    if (count <= plan->array_capacity)
        return true;
    msv_plan_array *arrays = msv_plan_allocate(call, count, sizeof *arrays);
    if (!arrays)
        return false;
    msv_free(plan->arrays);
    plan->arrays = arrays;
    for (int side = 0; side < MSV_SIDES; side++) {
        for (size_t i = 0; i < plan->sides[side].channel_count; i++) {
            msv_plan_channel *channel = &plan->sides[side].channels[i];
            const size_t parts = (plan->field_count > 1 ? 1 : count) * channel->count;
            msv_layout *group = msv_layout_make_group(parts);
            if (!group)
                return msv_call_out_of_memory(call, parts * sizeof(msv_part));
            msv_layout_release(channel->group);
            channel->group = group;
        }
    }
    plan->array_capacity = count;
    return true;
}

bool msv_plan_reserve_staging(msv_call *call, msv_plan *plan, size_t bytes, size_t element_size) {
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
