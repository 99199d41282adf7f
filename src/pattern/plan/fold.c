/* Combining the ghosts that have arrived into their owners. */
#include "pattern/plan/state.h"

/* A chunk at a time, or one by one if the layout names an element twice. It may change `values`. */
static void fold(const msv_plan *plan, const msv_reducer *reducer, const msv_region *owners, char *values) {
    const size_t size = reducer->size;
    const size_t step =
        owners->layout && msv_facts(owners->layout)->overlaps ? size : plan->chunk_bytes / size * size;
    MSV_ASSERT(size <= plan->chunk_bytes && owners->bytes % size == 0);
    const bool aligned = (uintptr_t)values % msv_min_size(size & -size, plan->chunk_bytes) == 0;
    for (size_t done = 0; done < owners->bytes; done += step) {
        const size_t bytes = msv_min_size(step, owners->bytes - done);
        char *right = values + done;
        if (reducer->kernel || reducer->combine) {
            if (!aligned)
                right = memcpy(plan->staging + plan->chunk_bytes, right, bytes);
            const msv_region left = msv_region_of(plan->staging, bytes, MSV_BYTE_TYPE);
            msv_region_copy(&left, 0, owners, done, bytes);
            msv_reducer_apply(reducer, right, plan->staging, right, bytes / size);
        }
        const msv_region result = msv_region_of(right, bytes, MSV_BYTE_TYPE);
        msv_region_copy(owners, done, &result, 0, bytes);
    }
}

/* Assembly on a mesh sums reals, which is worth doing in one pass. */
static bool sums_reals(const msv_plan_array *array) {
    const msv_reducer *reducer = &array->reducer;
    return (reducer->kernel == msv_kernel_for(MSV_SUM, msv_type_of(double)) ||
            reducer->kernel == msv_kernel_for(MSV_SUM, msv_type_of(float))) &&
           array->form->row_bytes % reducer->size == 0;
}

void msv_plan_fold(const msv_plan *plan) {
    const msv_plan_side *side = &plan->sides[MSV_SEND_SIDE];
    for (const msv_plan_channel *channel = side->channels; channel < side->channels + side->channel_count;
         channel++) {
        char *values = channel->transfer.data.region.base;
        for (const msv_plan_array *array = plan->arrays; array < plan->arrays + plan->array_count; array++) {
            const bool adds = sums_reals(array);
            const msv_plan_range range = msv_plan_range_of(array->form, MSV_SEND_SIDE, channel);
            for (size_t i = range.first; i < range.end; i++) {
                const msv_region owners = msv_plan_view(array, MSV_SEND_SIDE, i, MSV_BYTE_TYPE);
                if (adds)
                    msv_layout_add(array->form->layouts[MSV_SEND_SIDE][i], array->base[MSV_SEND_SIDE], values,
                                   array->reducer.size);
                else
                    fold(plan, &array->reducer, &owners, values);
                values += owners.bytes;
            }
        }
    }
}
