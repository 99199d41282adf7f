/* Scattering tiles from a root, and gathering them. */
#include "pattern/array/darray.h"

/* The tiles that take part: those of the grid, or of one block. */
typedef struct tiling {
    const msv_darray_state *array;
    msv_tiles_options options;
    bool scatters;
    bool is_member, is_root;
    msv_partition partition;
    msv_box covered; /* by the tiles */
    msv_frame whole; /* its elements are 0 away from the root */
    msv_subject subject;
} tiling;

static void describe(const msv_subject *subject, char *text, size_t capacity) {
    const tiling *tiles = MSV_CONTAINER(msv_unconst(subject), tiling, subject);
    msv_text_append(text, capacity, "%s, root %d%s", tiles->array->name, tiles->options.root,
                    tiles->options.margins ? ", with margins" : "");
}

static void find_tiles(tiling *tiles, msv_grid *grid) {
    msv_darray *array = &tiles->array->facts;
    tiles->partition = tiles->array->partition;
    msv_box whole = {0};
    for (int axis = 0; axis < array->dims; axis++) {
        if (grid != array->grid && axis < grid->dims) {
            tiles->partition.cuts[axis] += grid->start[axis];
            tiles->partition.parts[axis] = grid->shape[axis];
        }
        const size_t *cuts = tiles->partition.cuts[axis];
        whole.low[axis] = tiles->covered.low[axis] = (ptrdiff_t)cuts[0];
        whole.high[axis] = tiles->covered.high[axis] = (ptrdiff_t)cuts[tiles->partition.parts[axis]];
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
        find_tiles(tiles, grid);
    return true;
}

/* What passes between the root and a rank. In a gather, no two ranks may fill the same margin. */
static msv_box moved_box(const tiling *tiles, int rank) {
    msv_darray *array = &tiles->array->facts;
    msv_box box = msv_partition_tile(&tiles->partition, rank);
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

static const msv_frame *frame_on(const tiling *tiles, msv_side side) {
    return tiles->scatters == (side == MSV_SEND_SIDE) ? &tiles->whole : &tiles->array->frame;
}

static msv_plan *plan_tiles(msv_call *call, const tiling *tiles) {
    msv_box_list list = msv_darray_boxes(call, tiles->array);
    for (int rank = 0; tiles->is_root && rank < call->comm->size; rank++) {
        const msv_box box = moved_box(tiles, rank);
        msv_boxes_add(&list, tiles->scatters ? MSV_SEND_SIDE : MSV_RECV_SIDE, rank, &box, &tiles->whole);
    }
    if (tiles->is_member) {
        const msv_box box = moved_box(tiles, call->comm->rank);
        msv_boxes_add(&list, tiles->scatters ? MSV_RECV_SIDE : MSV_SEND_SIDE, tiles->options.root, &box,
                      &tiles->array->frame);
    }
    return msv_boxes_plan(
        &list, (msv_plan_spec){.frames = {frame_on(tiles, MSV_SEND_SIDE), frame_on(tiles, MSV_RECV_SIDE)},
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

static bool cache_matches(const msv_cached_plan *cached, const tiling *tiles, int rank) {
    const msv_partition *partition = &tiles->partition;
    return cached->rank == rank && cached->root == tiles->options.root &&
           cached->is_member == tiles->is_member && cached->margins == tiles->options.margins &&
           memcmp(cached->partition.parts, partition->parts, sizeof partition->parts) == 0 &&
           memcmp(cached->partition.cuts, partition->cuts, sizeof partition->cuts) == 0;
}

/* Only a small array caches the plan: there making it costs much beside the run, and its staging is small.
 * The plan leaves the cache while it runs, since another thread may move the array within another block. */
static msv_status move_once(msv_call *call, const tiling *tiles, msv_buffer from, msv_buffer to) {
    enum { MAX_CACHED_BYTES = 1 << 20 };
    msv_darray *array = &tiles->array->facts;
    msv_cached_plan *cached = msv_unconst(&tiles->array->cached[tiles->scatters]);
    msv_plan *plan = NULL;
    if (cached->plan && !call->error && cache_matches(cached, tiles, call->comm->rank)) {
        plan = cached->plan;
        cached->plan = NULL;
    }
    plan = plan ? msv_plan_renew(call, plan) : plan_tiles(call, tiles);
    const msv_status status =
        plan ? msv_plan_step(call, plan, from, 0, &(msv_plan_options){.to = to}) : (msv_status){0};
    if (plan && (tiles->whole.elements + array->elements) * array->type.size <= MAX_CACHED_BYTES) {
        msv_plan_release(cached->plan);
        *cached = (msv_cached_plan){plan,
                                    tiles->partition,
                                    call->comm->rank,
                                    tiles->options.root,
                                    tiles->is_member,
                                    tiles->options.margins};
    } else {
        msv_plan_release(plan);
    }
    return status;
}

static msv_status move_tiles(msv_darray *array, bool scatters, msv_buffer from, msv_buffer to,
                             const msv_tiles_options *options, const char *name, msv_site site) {
    static const char *const names[] = {"the tile", "the whole"};
    msv_call call;
    tiling tiles = {.scatters = scatters};
    if (!enter(&call, &tiles, array, options, name, site))
        return msv_call_refused();
    if (!tiles.is_root)
        *(scatters ? &from : &to) = MSV_NONE;
    const msv_mark before = msv_mark_of(&to);
    if (!call.error &&
        msv_darray_source(&call, names[scatters], array, frame_on(&tiles, MSV_SEND_SIDE), &from))
        (void)msv_darray_target(&call, names[!scatters], array, frame_on(&tiles, MSV_RECV_SIDE), &from, &to);
    const msv_status status = move_once(&call, &tiles, from, to);
    if (call.error)
        msv_mark_restore(before);
    return msv_call_leave(&call, status);
}

msv_status msv_scatter_tiles_at(msv_darray *array, msv_buffer whole, msv_buffer tile,
                                const msv_tiles_options *options, msv_site site) {
    return move_tiles(array, true, whole, tile, options, "msv_scatter_tiles", site);
}

msv_status msv_gather_tiles_at(msv_darray *array, msv_buffer tile, msv_buffer whole,
                               const msv_tiles_options *options, msv_site site) {
    return move_tiles(array, false, tile, whole, options, "msv_gather_tiles", site);
}
