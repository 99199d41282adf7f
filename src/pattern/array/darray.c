#include "pattern/array/darray.h"

#include "base/memory.h"
#include "ops/call/integers.h"
#include "ops/coll/steps.h"

/* The maximum size of an array in bytes, margins included. It is within the reach of layouts. */
#define MAX_BYTES ((size_t)PTRDIFF_MAX / 16)
#define MAX_ELEMENT ((size_t)256 << 20)

bool msv_darray_enter(msv_call *call, msv_darray *array, const char *name, msv_site site) {
    if (!array) {
        msv_fail(name, site, MSV_ERR_STATE, "the distributed array is NULL");
        return false;
    }
    if (!msv_grid_enter(call, array->grid, name, site))
        return false;
    msv_call_mix(call, msv_darray_state_of(array)->digest);
    return true;
}

/* ---- A tile in memory ---- */

/* An empty axis counts as 1, so that strides do not overflow either. */
static bool check_size(msv_call *call, const char *what, msv_type type, const size_t *shape, int dims) {
    size_t bytes = type.size;
    if (bytes == 0 || bytes > MAX_ELEMENT)
        return msv_call_fail(call, MSV_ERR_TYPE, "an element must have from 1 byte to 256 MiB");
    for (int axis = 0; axis < dims; axis++)
        if (__builtin_mul_overflow(bytes, msv_max_size(shape[axis], 1), &bytes) || bytes > MAX_BYTES)
            return msv_call_fail(call, MSV_ERR_COUNT, "%s, %s of %s, is too large: the limit is 2^59 bytes",
                                 what, msv_sizes_name(shape, dims).text, msv_type_name(type).text);
    return true;
}

static bool check_unused_axes(msv_call *call, const msv_darray_options *options, int dims) {
    for (int axis = dims; axis < MSV_MOST_DIMS; axis++)
        if (options->low[axis] || options->high[axis] || options->extent[axis] || options->order[axis] ||
            msv_buffer_given(&options->counts[axis]))
            return msv_call_fail(call, MSV_ERR_ARGUMENT, "an option names axis %d, but the array has %d axes",
                                 axis, dims);
    return true;
}

static bool read_ghosts(msv_call *call, struct msv_darray_facts *tile, const msv_darray_options *options,
                        int cut_dims) {
    size_t with_margins[MSV_MOST_DIMS] = {0};
    for (int axis = 0; axis < tile->dims; axis++) {
        if (options->ghosts && (options->low[axis] || options->high[axis]))
            return msv_call_fail(call, MSV_ERR_ARGUMENT, "give .ghosts, or .low and .high, but not both");
        const size_t both = axis < cut_dims ? options->ghosts : 0;
        tile->low[axis] = options->low[axis] + both;
        tile->high[axis] = options->high[axis] + both;
        const size_t widest = msv_max_size(tile->low[axis], tile->high[axis]);
        if (widest > MAX_BYTES)
            return msv_call_fail(call, MSV_ERR_ARGUMENT, "the ghost width %td along axis %d is out of range",
                                 (ptrdiff_t)widest, axis);
        with_margins[axis] = tile->low[axis] + tile->shape[axis] + tile->high[axis];
    }
    return check_size(call, "the array with its ghosts", tile->type, with_margins, tile->dims);
}

static bool read_order(msv_call *call, const int *given, int dims, int *order) {
    bool left_out = true;
    for (int i = 0; i < dims; i++)
        left_out &= given[i] == 0;
    bool seen[MSV_MOST_DIMS] = {false};
    for (int i = 0; i < dims; i++) {
        order[i] = left_out ? i : given[i];
        if (order[i] < 0 || order[i] >= dims || seen[order[i]])
            return msv_call_fail(call, MSV_ERR_ARGUMENT,
                                 ".order is %s, but must list each axis from 0 to %d once",
                                 msv_tuple_name(msv_tuple_of_ints(given, dims)).text, dims - 1);
        seen[order[i]] = true;
    }
    return true;
}

static bool read_extents(msv_call *call, struct msv_darray_facts *tile, const msv_darray_options *options,
                         int fastest) {
    if (options->align > MAX_BYTES)
        return msv_call_fail(call, MSV_ERR_ARGUMENT, ".align is %td, which is out of range",
                             (ptrdiff_t)options->align);
    for (int axis = 0; axis < tile->dims; axis++) {
        const size_t needed = tile->low[axis] + tile->count[axis] + tile->high[axis];
        tile->extent[axis] = options->extent[axis] ? options->extent[axis] : needed;
        if (tile->extent[axis] < needed || tile->extent[axis] > MAX_BYTES)
            return msv_call_fail(call, MSV_ERR_ARGUMENT,
                                 ".extent is %td along axis %d, where the tile and its ghosts take %zu",
                                 (ptrdiff_t)tile->extent[axis], axis, needed);
    }
    tile->extent[fastest] = msv_round_up(tile->extent[fastest], msv_max_size(options->align, 1));
    return check_size(call, "this rank's memory", tile->type, tile->extent, tile->dims);
}

/* An axis that lies beyond the grid's, and has no ghosts, holds the components of one cell. */
msv_frame msv_darray_frame(msv_darray *array, const msv_box *box, const int *order) {
    msv_frame frame = msv_frame_around(box, order, array->dims);
    for (int i = array->dims; i-- > 0;) {
        const int axis = order[i];
        frame.components = frame.stride[axis];
        if (array->low[axis] || array->high[axis] || (array->grid && axis < array->grid->dims))
            break;
    }
    return frame;
}

bool msv_darray_lay_out(msv_call *call, msv_darray_state *array, const msv_darray_options *options,
                        int cut_dims) {
    struct msv_darray_facts *tile = &array->facts;
    const int dims = tile->dims;
    if (!check_unused_axes(call, options, dims) || !read_ghosts(call, tile, options, cut_dims) ||
        !read_order(call, options->order, dims, array->order) ||
        !read_extents(call, tile, options, array->order[dims - 1]))
        return false;
    array->align = options->align;
    msv_box memory = {0};
    bool has_ghosts = false;
    for (int axis = 0; axis < dims; axis++) {
        if (tile->grid && tile->grid->spare)
            tile->extent[axis] = 0;
        array->owned.low[axis] = (ptrdiff_t)tile->start[axis];
        array->owned.high[axis] = (ptrdiff_t)(tile->start[axis] + tile->count[axis]);
        memory.low[axis] = array->owned.low[axis] - (ptrdiff_t)tile->low[axis];
        memory.high[axis] = memory.low[axis] + (ptrdiff_t)tile->extent[axis];
        has_ghosts |= tile->low[axis] || tile->high[axis];
        msv_call_mix(call, tile->low[axis]);
        msv_call_mix(call, tile->high[axis]);
        msv_call_mix(call, (uint64_t)array->order[axis]);
    }
    array->frame = msv_darray_frame(tile, &memory, array->order);
    memcpy(tile->stride, array->frame.stride, sizeof tile->stride);
    tile->elements = array->frame.elements;

    if (has_ghosts)
        msv_text_append(array->name, sizeof array->name, ", ghosts %s and %s",
                        msv_sizes_name(tile->low, dims).text, msv_sizes_name(tile->high, dims).text);
    if (memcmp(array->order, msv_c_order, (size_t)dims * sizeof(int)) != 0)
        msv_text_append(array->name, sizeof array->name, ", order %s",
                        msv_tuple_name(msv_tuple_of_ints(array->order, dims)).text);
    return true;
}

/* ---- Cutting ---- */

static bool cut_axis(msv_call *call, msv_darray_state *array, int axis, const msv_buffer *counts,
                     size_t *cuts) {
    const size_t total = array->facts.shape[axis];
    const size_t parts = (size_t)array->partition.parts[axis];
    const bool is_given = msv_buffer_given(counts);
    char what[16] = "";
    msv_text_append(what, sizeof what, ".counts[%d]", axis);
    if (is_given && !msv_sizes_read(call, what, counts, parts, 1, cuts + 1))
        return false;
    if (is_given)
        msv_text_append(array->name, sizeof array->name, ", axis %d cut %s%s", axis,
                        msv_sizes_name(cuts + 1, (int)msv_min_size(parts, MSV_MOST_DIMS)).text,
                        parts > MSV_MOST_DIMS ? " and on" : "");
    cuts[0] = 0;
    for (size_t part = 0; part < parts; part++) {
        const size_t count = is_given ? cuts[part + 1] : msv_even_share(total, parts, part);
        if (count > total - cuts[part])
            return msv_call_fail(call, MSV_ERR_COUNT,
                                 "%s adds up to more than the %zu elements along that axis", what, total);
        cuts[part + 1] = cuts[part] + count;
        if (is_given)
            msv_call_mix(call, count);
    }
    return cuts[parts] == total ||
           msv_call_fail(call, MSV_ERR_COUNT, "%s adds up to %zu, but there are %zu elements along that axis",
                         what, cuts[parts], total);
}

static bool set_shape(msv_call *call, msv_darray_state *array, const msv_tuple *shape) {
    struct msv_darray_facts *tile = &array->facts;
    if (shape->dims < tile->grid->dims)
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "the shape %s has fewer axes than the grid's %d",
                             msv_tuple_name(*shape).text, tile->grid->dims);
    tile->dims = array->partition.dims = shape->dims;
    /* The cuts are stored after the struct, in the same allocation. */
    size_t *cuts = (size_t *)(array + 1);
    for (int axis = 0; axis < tile->dims; axis++) {
        tile->shape[axis] = (size_t)shape->at[axis];
        array->partition.parts[axis] = axis < tile->grid->dims ? tile->grid->shape[axis] : 1;
        array->partition.cuts[axis] = cuts;
        cuts += array->partition.parts[axis] + 1;
    }
    if (!check_size(call, "the array", tile->type, tile->shape, tile->dims))
        return false;
    msv_text_append(array->name, sizeof array->name, "%s of %s", msv_tuple_name(*shape).text,
                    msv_type_name(tile->type).text);
    return true;
}

static void take_tile(msv_call *call, msv_darray_state *array, const msv_darray_options *options) {
    struct msv_darray_facts *tile = &array->facts;
    msv_grid *grid = tile->grid;
    for (int axis = 0; axis < tile->dims && !grid->spare; axis++) {
        const size_t *cut = &array->partition.cuts[axis][grid->coords[axis]];
        tile->start[axis] = cut[0];
        tile->count[axis] = cut[1] - cut[0];
    }
    (void)msv_darray_lay_out(call, array, options, grid->dims);
}

/* ---- Making and freeing ---- */

static msv_darray_state *allocate(msv_call *call, msv_grid *grid, msv_type type) {
    size_t bytes = sizeof(msv_darray_state) + 2 * MSV_MOST_DIMS * sizeof(size_t);
    for (int axis = 0; axis < grid->dims; axis++)
        bytes += (size_t)grid->shape[axis] * sizeof(size_t);
    msv_darray_state *array = msv_allocate_zeroed(1, bytes);
    if (array)
        array->facts = (struct msv_darray_facts){.grid = grid, .type = type};
    else
        msv_call_out_of_memory(call, bytes);
    return array;
}

/* Compares the ranks' descriptions, and ends the call. */
static msv_darray *agree(msv_call *call, msv_darray_state *array) {
    msv_caption caption;
    if (array) {
        msv_call_caption(call, &caption, "%s", array->name);
        array->digest = call->fingerprint;
    }
    const bool agreed = msv_synchronize(call) && array;
    msv_call_end(call);
    if (!agreed) {
        msv_free(array);
        return NULL;
    }
    msv_grid_retain(array->facts.grid);
    return &array->facts;
}

msv_darray *msv_darray_new_at(msv_grid *grid, msv_type type, msv_buffer shape,
                              const msv_darray_options *options, msv_site site) {
    static const msv_darray_options defaults;
    msv_call call;
    if (!msv_grid_enter(&call, grid, "msv_darray_new", MSV_SITE(options, site)))
        return NULL;
    options = options ? options : &defaults;
    msv_darray_state *array = allocate(&call, grid, type);
    msv_tuple extents;
    bool valid = array && msv_tuple_read(&call, "the shape", &shape, MSV_SOME_DIMS, &extents) &&
                 msv_tuple_check_sizes(&call, "the shape", &extents) && set_shape(&call, array, &extents);
    for (int axis = 0; valid && axis < extents.dims; axis++)
        valid =
            cut_axis(&call, array, axis, &options->counts[axis], msv_unconst(array->partition.cuts[axis]));
    if (valid)
        take_tile(&call, array, options);
    return agree(&call, array);
}

/* ---- Arrays that line up with another ---- */

static bool stagger(msv_call *call, msv_darray *model, const bool *staggered, msv_tuple *shape) {
    *shape = msv_tuple_of_sizes(model->shape, model->dims);
    for (int axis = 0; axis < MSV_MOST_DIMS; axis++) {
        if (staggered[axis] && axis >= model->dims)
            return msv_call_fail(call, MSV_ERR_ARGUMENT,
                                 ".staggered names axis %d, but the array has %d axes", axis, model->dims);
        shape->at[axis] += staggered[axis] && !model->grid->periodic[axis];
    }
    return true;
}

/* An added point joins the last tile that has any, and the empty tiles after that one stay empty. */
static void copy_cuts(const msv_darray_state *model, const msv_darray_state *array) {
    for (int axis = 0; axis < array->facts.dims; axis++) {
        const size_t *theirs = model->partition.cuts[axis];
        size_t *cuts = msv_unconst(array->partition.cuts[axis]);
        for (int part = 1; part <= array->partition.parts[axis]; part++)
            cuts[part] = theirs[part] == model->facts.shape[axis] ? array->facts.shape[axis] : theirs[part];
    }
}

static bool inherit_storage(msv_call *call, const msv_darray_state *model, const msv_like_options *given,
                            msv_darray_options *storage) {
    bool has_widths = given->ghosts;
    bool has_order = false;
    for (int axis = 0; axis < MSV_MOST_DIMS; axis++) {
        has_widths |= given->low[axis] || given->high[axis];
        has_order |= given->order[axis] != 0;
    }
    if (has_widths && given->no_ghosts)
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "give .no_ghosts, or widths, but not both");
    const bool keeps_widths = !has_widths && !given->no_ghosts;
    *storage =
        (msv_darray_options){.ghosts = given->ghosts, .align = given->align ? given->align : model->align};
    memcpy(storage->low, keeps_widths ? model->facts.low : given->low, sizeof storage->low);
    memcpy(storage->high, keeps_widths ? model->facts.high : given->high, sizeof storage->high);
    memcpy(storage->extent, given->extent, sizeof storage->extent);
    memcpy(storage->order, has_order ? given->order : model->order, sizeof storage->order);
    return true;
}

msv_darray *msv_darray_like_at(msv_darray *model, const msv_like_options *options, msv_site site) {
    static const msv_like_options defaults;
    msv_call call;
    if (!msv_darray_enter(&call, model, "msv_darray_like", MSV_SITE(options, site)))
        return NULL;
    options = options ? options : &defaults;
    const msv_darray_state *original = msv_darray_state_of(model);
    const bool has_type = options->type.size || options->type.kind;
    msv_darray_state *array = allocate(&call, model->grid, has_type ? options->type : model->type);
    msv_tuple shape;
    msv_darray_options storage;
    if (array && stagger(&call, model, options->staggered, &shape) && set_shape(&call, array, &shape) &&
        inherit_storage(&call, original, options, &storage)) {
        copy_cuts(original, array);
        take_tile(&call, array, &storage);
        msv_text_append(array->name, sizeof array->name, ", cut like %s", original->name);
    }
    return agree(&call, array);
}

void msv_darray_free(msv_darray *array) {
    if (!array)
        return;
    const msv_darray_state *state = msv_darray_state_of(array);
    for (size_t i = 0; i < MSV_LENGTH(state->cached); i++)
        msv_plan_release(state->cached[i].plan);
    msv_grid_release(array->grid);
    msv_free(msv_unconst(array));
}
