/* Moving tiles: to and from a root, and from one decomposition to another. */
#include "pattern/array/darray.h"

/* ---- Scatter and gather ---- */

/* The tiles that take part: those of the grid, or of one block. */
typedef struct tiling {
    const msv_darray_state *array;
    msv_tiles_options options;
    bool scatters;
    bool is_member, is_root;
    msv_cutting cutting;
    msv_box covered; /* by the tiles */
    msv_frame whole; /* its elements are 0 away from the root */
    msv_subject subject;
} tiling;

static void describe(const msv_subject *subject, char *text, size_t capacity) {
    const tiling *tiles = MSV_CONTAINER(msv_unconst(subject), tiling, subject);
    msv_text_append(text, capacity, "%s, root %d%s", tiles->array->name, tiles->options.root,
                    tiles->options.margins ? ", with margins" : "");
}

static void survey(tiling *tiles, msv_grid *grid) {
    msv_darray *array = &tiles->array->facts;
    tiles->cutting = tiles->array->cutting;
    msv_box whole = {0};
    for (int axis = 0; axis < array->dims; axis++) {
        if (grid != array->grid && axis < grid->dims) {
            tiles->cutting.cuts[axis] += grid->start[axis];
            tiles->cutting.parts[axis] = grid->shape[axis];
        }
        const size_t *cuts = tiles->cutting.cuts[axis];
        whole.low[axis] = tiles->covered.low[axis] = (ptrdiff_t)cuts[0];
        whole.high[axis] = tiles->covered.high[axis] = (ptrdiff_t)cuts[tiles->cutting.parts[axis]];
        if (tiles->options.margins) {
            whole.low[axis] -= (ptrdiff_t)array->low[axis];
            whole.high[axis] += (ptrdiff_t)array->high[axis];
        }
    }
    tiles->is_member = !grid->spare;
    tiles->is_root = grid->rank == tiles->options.root;
    if (tiles->is_root)
        tiles->whole = msv_darray_frame(array, &whole, msv_c_order);
}

static bool enter(msv_call *call, tiling *tiles, msv_darray *array, const msv_tiles_options *options,
                  const char *name, msv_site site) {
    if (options)
        tiles->options = *options;
    tiles->array = msv_darray_state_of(array);
    site = MSV_SITE(options, site);
    msv_grid *grid = array ? tiles->options.block : NULL;
    if (grid ? !msv_grid_enter(call, grid, name, site) : !msv_darray_enter(call, array, name, site) || !array)
        return false;
    if (grid)
        msv_call_mix(call, tiles->array->digest);
    else
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): msv_darray_enter refuses NULL
        grid = array->grid;

    const int root = tiles->options.root;
    tiles->subject.describe = describe;
    call->subject = &tiles->subject;
    msv_call_mix_text(call, name);
    msv_call_mix(call, (uint64_t)(uint32_t)root << 1 | tiles->options.margins);
    if (grid != array->grid && grid->whole != array->grid)
        msv_call_fail(call, MSV_ERR_ARGUMENT, ".block was not cut from the array's grid");
    else if (grid->spare || msv_call_check_rank(call, "root", root))
        survey(tiles, grid);
    return true;
}

/* What passes between the root and a rank. In a gather, no two ranks may fill the same margin. */
static msv_box moved_box(const tiling *tiles, int rank) {
    msv_darray *array = &tiles->array->facts;
    msv_box box = msv_cutting_tile(&tiles->cutting, rank);
    if (!tiles->options.margins || msv_box_volume(&box, array->dims) == 0)
        return box;
    for (int axis = 0; axis < array->dims; axis++) {
        if (tiles->scatters || box.low[axis] == tiles->covered.low[axis])
            box.low[axis] -= (ptrdiff_t)array->low[axis];
        if (tiles->scatters || box.high[axis] == tiles->covered.high[axis])
            box.high[axis] += (ptrdiff_t)array->high[axis];
    }
    return box;
}

static msv_plan *plan_tiles(msv_call *call, const tiling *tiles) {
    msv_box_list list = msv_darray_boxes(call, tiles->array);
    for (int rank = 0; tiles->is_root && rank < call->comm->size; rank++) {
        const msv_box box = moved_box(tiles, rank);
        msv_boxes_add(&list, tiles->scatters ? MSV_SENDING : MSV_RECEIVING, rank, &box, &tiles->whole);
    }
    if (tiles->is_member) {
        const msv_box box = moved_box(tiles, call->comm->rank);
        msv_boxes_add(&list, tiles->scatters ? MSV_RECEIVING : MSV_SENDING, tiles->options.root, &box,
                      &tiles->array->frame);
    }
    const msv_frame *whole = &tiles->whole;
    const msv_frame *tile = &tiles->array->frame;
    return msv_boxes_plan(&list, (msv_plan_spec){.send_frame = tiles->scatters ? whole : tile,
                                                 .recv_frame = tiles->scatters ? tile : whole,
                                                 .apart = true,
                                                 .disjoint = !(tiles->scatters && tiles->options.margins)});
}

static msv_plan *plan_for_program(msv_darray *array, bool scatters, const msv_tiles_options *options,
                                  const char *name, msv_site site) {
    msv_call call;
    tiling tiles = {.scatters = scatters};
    if (!enter(&call, &tiles, array, options, name, site))
        return NULL;
    msv_plan *plan = plan_tiles(&call, &tiles);
    msv_call_end(&call);
    return plan;
}

msv_plan *msv_plan_scatter_at(msv_darray *array, const msv_tiles_options *options, msv_site site) {
    return plan_for_program(array, true, options, "msv_plan_scatter", site);
}

msv_plan *msv_plan_gather_at(msv_darray *array, const msv_tiles_options *options, msv_site site) {
    return plan_for_program(array, false, options, "msv_plan_gather", site);
}

static bool still_serves(const msv_kept_plan *kept, const tiling *tiles, int rank) {
    const msv_cutting *cutting = &tiles->cutting;
    return kept->rank == rank && kept->root == tiles->options.root && kept->is_member == tiles->is_member &&
           kept->margins == tiles->options.margins &&
           memcmp(kept->cutting.parts, cutting->parts, sizeof cutting->parts) == 0 &&
           memcmp(kept->cutting.cuts, cutting->cuts, sizeof cutting->cuts) == 0;
}

/* The array keeps the plan only where making it costs much beside its run, since it may hold staging. While
 * it runs, it is this call's alone: another thread may move the array within another block. */
static msv_status move_once(msv_call *call, const tiling *tiles, msv_buffer from, msv_buffer to,
                            msv_mark before) {
    enum { KEPT_BYTES = 1 << 20 };
    msv_darray *array = &tiles->array->facts;
    msv_kept_plan *kept = msv_unconst(&tiles->array->kept[tiles->scatters]);
    msv_plan *plan = NULL;
    if (kept->plan && !call->error && still_serves(kept, tiles, call->comm->rank)) {
        plan = kept->plan;
        kept->plan = NULL;
    }
    plan = plan ? msv_plan_renew(call, plan) : plan_tiles(call, tiles);
    const msv_status status =
        plan ? msv_plan_step(call, plan, from, 0, &(msv_plan_options){.to = to}) : (msv_status){0};
    if (plan && (tiles->whole.elements + array->elements) * array->type.size <= KEPT_BYTES) {
        msv_plan_release(kept->plan);
        *kept = (msv_kept_plan){plan,
                                tiles->cutting,
                                call->comm->rank,
                                tiles->options.root,
                                tiles->is_member,
                                tiles->options.margins};
    } else {
        msv_plan_release(plan);
    }
    if (call->error)
        msv_mark_restore(before);
    return msv_call_leave(call, status);
}

msv_status msv_scatter_tiles_at(msv_darray *array, msv_buffer whole, msv_buffer tile,
                                const msv_tiles_options *options, msv_site site) {
    msv_call call;
    tiling tiles = {.scatters = true};
    if (!enter(&call, &tiles, array, options, "msv_scatter_tiles", site))
        return msv_call_refused();
    if (!tiles.is_root)
        whole = MSV_NONE;
    const msv_mark before = msv_mark_of(&tile);
    if (!call.error && msv_darray_source(&call, "the whole", array, &tiles.whole, &whole))
        (void)msv_darray_target(&call, "the tile", array, &tiles.array->frame, &whole, &tile);
    return move_once(&call, &tiles, whole, tile, before);
}

msv_status msv_gather_tiles_at(msv_darray *array, msv_buffer tile, msv_buffer whole,
                               const msv_tiles_options *options, msv_site site) {
    msv_call call;
    tiling tiles = {.scatters = false};
    if (!enter(&call, &tiles, array, options, "msv_gather_tiles", site))
        return msv_call_refused();
    if (!tiles.is_root)
        whole = MSV_NONE;
    const msv_mark before = msv_mark_of(&whole);
    if (!call.error && msv_darray_source(&call, "the tile", array, &tiles.array->frame, &tile))
        (void)msv_darray_target(&call, "the whole", array, &tiles.whole, &tile, &whole);
    return move_once(&call, &tiles, tile, whole, before);
}

/* ---- Redistribution ---- */

static bool keeps_rank(const msv_call *call, msv_grid *grid) {
    return grid->spare || grid->rank == call->comm->rank;
}

static bool check_alike(msv_call *call, msv_darray *from, msv_darray *to) {
    if (!msv_grids_related(from->grid, to->grid) || !keeps_rank(call, from->grid) ||
        !keeps_rank(call, to->grid))
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "the two grids were not made from one communicator");
    if (!msv_types_equal(from->type, to->type))
        return msv_call_fail(call, MSV_ERR_TYPE, "the source holds %s, but the destination %s",
                             msv_type_name(from->type).text, msv_type_name(to->type).text);
    if (from->dims != to->dims || memcmp(from->shape, to->shape, sizeof from->shape) != 0)
        return msv_call_fail(call, MSV_ERR_COUNT, "the source has the shape %s, but the destination %s",
                             msv_sizes_name(from->shape, from->dims).text,
                             msv_sizes_name(to->shape, to->dims).text);
    return true;
}

msv_plan *msv_plan_redistribute_at(msv_darray *from, msv_darray *to, const msv_options *options,
                                   msv_site site) {
    const bool to_leads =
        !to || (from && msv_grids_related(from->grid, to->grid) && to->grid->size > from->grid->size);
    msv_call call;
    if (!msv_darray_enter(&call, to_leads ? to : from, "msv_plan_redistribute", MSV_SITE(options, site)) ||
        !from || !to)
        return NULL;
    const msv_darray_state *source = msv_darray_state_of(from);
    const msv_darray_state *target = msv_darray_state_of(to);
    msv_caption caption;
    msv_call_mix(&call, (uint64_t)source->digest << 32 | target->digest);
    msv_call_caption(&call, &caption, "%s over %s, to %s over %s", source->name,
                     msv_tuple_name(msv_tuple_of_ints(from->grid->shape, from->grid->dims)).text,
                     target->name, msv_tuple_name(msv_tuple_of_ints(to->grid->shape, to->grid->dims)).text);
    msv_box_list list = msv_darray_boxes(&call, source);
    if (check_alike(&call, from, to)) {
        msv_boxes_add_cut(&list, MSV_SENDING, &target->cutting, &source->owned, &source->frame);
        msv_boxes_add_cut(&list, MSV_RECEIVING, &source->cutting, &target->owned, &target->frame);
    }
    msv_plan *plan = msv_boxes_plan(&list, (msv_plan_spec){.send_frame = &source->frame,
                                                           .recv_frame = &target->frame,
                                                           .apart = true,
                                                           .disjoint = true});
    msv_call_end(&call);
    return plan;
}
