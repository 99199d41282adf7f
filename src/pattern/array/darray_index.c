/* Questions about a distributed array: who owns what, and where it lies in this rank's memory. */
#include "pattern/array/darray.h"

static bool enter(msv_call *call, msv_darray *array, const char *name, msv_site site) {
    return array ? msv_grid_enter_to_ask(call, array->grid, name, site)
                 : msv_darray_enter(call, array, name, site);
}

static bool wraps(msv_darray *array, int axis) {
    return array->grid->periodic[axis] && array->shape[axis] > 0;
}

/* From 0 up to, but without, the period. */
static int64_t wrapped(int64_t index, size_t period) {
    if ((uint64_t)index < period)
        return index;
    const int64_t rest = index % (int64_t)period;
    return rest < 0 ? rest + (int64_t)period : rest;
}

/* Reads the index of an element, and wraps it round the periodic axes. */
static bool read_element(msv_darray *array, const msv_buffer *given, const char *name, msv_site site,
                         msv_tuple *index) {
    msv_call call;
    if (!enter(&call, array, name, site))
        return false;
    const bool is_read = msv_tuple_read(&call, "the index", given, array->dims, index);
    for (int axis = 0; is_read && axis < array->dims; axis++)
        if (wraps(array, axis))
            index->at[axis] = wrapped(index->at[axis], array->shape[axis]);
    const bool is_inside = is_read && msv_tuple_check_inside(&call, "the index", index,
                                                             msv_tuple_of_sizes(array->shape, array->dims));
    msv_call_end(&call);
    return is_inside;
}

int msv_darray_owner_at(msv_darray *array, msv_buffer index, const msv_options *options, msv_site site) {
    msv_tuple global;
    if (!read_element(array, &index, "msv_darray_owner", MSV_SITE(options, site), &global))
        return 0;
    const msv_partition *partition = &msv_darray_state_of(array)->partition;
    int place[MSV_MOST_DIMS];
    for (int axis = 0; axis < array->dims; axis++)
        place[axis] = msv_partition_find(partition, axis, global.at[axis]);
    return msv_place_number(place, partition->parts, array->dims);
}

size_t msv_darray_offset_at(msv_darray *array, msv_buffer index, const msv_options *options, msv_site site) {
    msv_tuple global;
    if (!read_element(array, &index, "msv_darray_offset", MSV_SITE(options, site), &global))
        return MSV_NO_INDEX;
    size_t offset = 0;
    for (int axis = 0; axis < array->dims; axis++) {
        const size_t local = (size_t)global.at[axis] - array->start[axis];
        if (local >= array->count[axis])
            return MSV_NO_INDEX;
        offset += (array->low[axis] + local) * array->stride[axis];
    }
    return offset;
}

/* The local index along an axis: of that very index if the memory has it, or else of a periodic image, which
 * is the owned one or the nearest. MSV_NO_INDEX if there is none. */
static size_t local_index(msv_darray *array, int axis, int64_t index) {
    const int64_t start = (int64_t)array->start[axis];
    const int64_t count = (int64_t)array->count[axis];
    const int64_t low = (int64_t)array->low[axis];
    const int64_t high = (int64_t)array->high[axis];
    if (count > 0 && index >= start - low && index < start + count + high)
        return (size_t)(index - start + low);
    if (count == 0 || !wraps(array, axis))
        return MSV_NO_INDEX;
    const int64_t above = wrapped(wrapped(index, array->shape[axis]) - start, array->shape[axis]);
    const int64_t below = above - (int64_t)array->shape[axis];
    const bool has_above = above < count + high;
    if (below >= -low && (!has_above || -below <= above - count))
        return (size_t)(below + low);
    return has_above ? (size_t)(above + low) : MSV_NO_INDEX;
}

size_t msv_darray_ghost_offset_at(msv_darray *array, msv_buffer index, const msv_options *options,
                                  msv_site site) {
    msv_call call;
    if (!enter(&call, array, "msv_darray_ghost_offset", MSV_SITE(options, site)))
        return MSV_NO_INDEX;
    msv_tuple global;
    size_t offset = msv_tuple_read(&call, "the index", &index, array->dims, &global) ? 0 : MSV_NO_INDEX;
    msv_call_end(&call);
    for (int axis = 0; axis < array->dims && offset != MSV_NO_INDEX; axis++) {
        const size_t local = local_index(array, axis, global.at[axis]);
        offset = local == MSV_NO_INDEX ? local : offset + local * array->stride[axis];
    }
    return offset;
}

msv_tile msv_darray_tile_at(msv_darray *array, int rank, const msv_options *options, msv_site site) {
    msv_tile tile = {{0}, {0}};
    msv_call call;
    if (!enter(&call, array, "msv_darray_tile", MSV_SITE(options, site)))
        return tile;
    if (rank < 0 || rank >= array->grid->size) {
        msv_call_fail(&call, MSV_ERR_ARGUMENT, "rank %d is out of range: the grid has %d ranks", rank,
                      array->grid->size);
    } else {
        const msv_box box = msv_partition_tile(&msv_darray_state_of(array)->partition, rank);
        for (int axis = 0; axis < array->dims; axis++) {
            tile.start[axis] = (size_t)box.low[axis];
            tile.count[axis] = (size_t)(box.high[axis] - box.low[axis]);
        }
    }
    msv_call_end(&call);
    return tile;
}
