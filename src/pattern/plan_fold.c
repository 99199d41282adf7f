/* Combining the ghosts that have arrived into their owners. */
#include "pattern/plan_state.h"

/* A chunk at a time, or one by one if an owner stands twice. It may change `values`. */
static void fold(const msv_plan *plan, const msv_reducer *reducer, const msv_region *owners, char *values) {
    const size_t size = reducer->size;
    const size_t step =
        owners->layout && msv_facts(owners->layout)->overlaps ? size : plan->chunk_bytes / size * size;
    const bool aligned = (uintptr_t)values % msv_least(size & -size, plan->chunk_bytes) == 0;
    for (size_t done = 0; done < owners->bytes; done += step) {
        const size_t bytes = msv_least(step, owners->bytes - done);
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

/* Assembly on a mesh sums reals by index, which is worth doing in one pass. */
#define DEFINE_ADD_ROWS(T)                                                                    \
    MSV_INLINE void add_##T##_rows(T *owners, const size_t *rows, size_t count, size_t width, \
                                   const char *values) {                                      \
        for (size_t i = 0; i < count; i++) {                                                  \
            for (size_t k = 0; k < width; k++, values += sizeof(T)) {                         \
                T value;                                                                      \
                memcpy(&value, values, sizeof value);                                         \
                owners[rows[i] * width + k] += value;                                         \
            }                                                                                 \
        }                                                                                     \
    }
DEFINE_ADD_ROWS(float)
DEFINE_ADD_ROWS(double)

/* Says whether the array's operator is such a sum. */
static bool add_rows(const msv_plan_array *array, const size_t *rows, size_t count, const char *values) {
    void *owners = array->base[MSV_SEND_SIDE];
    const size_t row_bytes = array->form->row_bytes;
    if (array->reducer.kernel == msv_kernel_for(MSV_SUM, msv_type_of(float)))
        add_float_rows(owners, rows, count, row_bytes / sizeof(float), values);
    else if (array->reducer.kernel != msv_kernel_for(MSV_SUM, msv_type_of(double)))
        return false;
    else if (row_bytes == sizeof(double))
        add_double_rows(owners, rows, count, 1, values);
    else
        add_double_rows(owners, rows, count, row_bytes / sizeof(double), values);
    return true;
}

void msv_plan_fold(const msv_plan *plan) {
    const msv_plan_side *side = &plan->sides[MSV_SEND_SIDE];
    const size_t *rows = side->rows;
    for (const msv_plan_lane *lane = side->lanes; lane < side->lanes + side->lane_count; lane++) {
        char *values = lane->transfer.data.region.base;
        const size_t *row = rows;
        for (const msv_plan_array *array = plan->arrays; array < plan->arrays + plan->array_count; array++) {
            row = rows;
            for (size_t i = lane->first; i < lane->first + lane->count; i++) {
                const msv_region owners = msv_plan_view(array, MSV_SEND_SIDE, i, MSV_BYTE_TYPE);
                const size_t count = owners.bytes / array->form->row_bytes;
                if (!row || !owners.layout || !add_rows(array, row, count, values))
                    fold(plan, &array->reducer, &owners, values);
                values += owners.bytes;
                row = row ? row + count : NULL;
            }
        }
        rows = row;
    }
}
