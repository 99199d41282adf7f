/* Walks a shape from any byte on, and hands its whole items to the kernels. */
#include "data/layout/layout.h"
#include "data/layout/state.h"
#include "data/pack/copy.h"
#include "data/pack/publish.h"

enum {
    TILE_BYTES = 8192, /* of items that are swept once for each run; they stay in the nearest cache */
    TILE_ROWS = 8,     /* of a transpose */
    FEW_COLUMNS = 16,
    PIECE_PREFETCHED = 4096, /* the processor's own prefetching then takes over */
    LONG_RUN = 2048,
    MIN_BOUNCE = 8192,
    MAX_BOUNCE = 64 << 10,
    MAX_HOLD = 256 << 10,
    LONGEST_PIECE = 128 << 10 /* that a transport packs for another core */
};

typedef struct mover {
    const msv_pack_kernels *kernels;
    msv_way way;
    bool prefetches;
} mover;

/* Items that move together, one run of each at a time. */
typedef struct tile {
    msv_loop items;
    const int32_t *offsets; /* in place of the stride */
    ptrdiff_t ahead;
} tile;

static const msv_loop once = {1, 0, 0};

static void move_range(const msv_shape *shape, char *array, char *packed, size_t offset, size_t bytes,
                       const mover *with);

MSV_INLINE void move_run(char *array, char *packed, size_t bytes, const mover *with) {
    const bool packs = with->way == MSV_PACKING;
    if (bytes >= MSV_LONG_BLOCK && bytes < MSV_HUGE_BLOCK)
        with->kernels->strided[with->way][MSV_LONG_CLASS](array, packed,
                                                          &(msv_block_rows){bytes, once, once, 0});
    else
        msv_copy(packs ? packed : array, packs ? array : packed, bytes);
}

MSV_INLINE ptrdiff_t ahead_in(const msv_shape *shape, const mover *with) {
    return with->prefetches ? shape->plan.ahead : 0;
}

MSV_INLINE void move_blocks(char *array, char *packed, size_t block, unsigned block_class, const tile *of,
                            const mover *with) {
    if (of->offsets) {
        const msv_block_list list = {block, of->items.count, of->items.pitch, of->offsets, with->prefetches};
        with->kernels->indexed[with->way][block_class](array, packed, &list);
    } else {
        const msv_block_rows row = {block, once, of->items, of->ahead};
        with->kernels->strided[with->way][block_class](array, packed, &row);
    }
}

static void move_by_run(const msv_shape *item, size_t bytes, char *array, char *packed, const tile *of,
                        const mover *with) {
    if (!item) {
        move_blocks(array, packed, bytes, msv_block_class(bytes), of, with);
        return;
    }
    for (size_t i = 0; i < item->count; i++) {
        const msv_child child = msv_child_of(item, i);
        move_by_run(child.shape, child.bytes, array + child.offset, packed + child.start, of, with);
    }
}

static msv_loop loop_over(const msv_shape *shape, size_t count) {
    return (msv_loop){count, shape->stride, shape->item_bytes};
}

/* Moves neighbouring columns together, so that each cache line of the array is visited once. */
static void move_strip(const msv_shape *column, char *array, char *packed, msv_loop columns,
                       const mover *with) {
    if (column->item) {
        for (size_t i = 0; i < column->count; i++)
            move_strip(column->item, array + (ptrdiff_t)i * column->stride, packed + i * column->item_bytes,
                       columns, with);
        return;
    }
    const size_t block = column->item_bytes;
    const ptrdiff_t ahead = with->prefetches ? TILE_ROWS * column->stride : 0;
    const msv_block_rows rows = {block, loop_over(column, column->count), columns, ahead};
    msv_strided_kernel *in_registers = with->kernels->transposed[with->way];
    msv_strided_kernel *plain = with->kernels->strided[with->way][column->plan.block_class];
    if (in_registers && columns.stride == (ptrdiff_t)block && (block == 4 || block == 8)) {
        in_registers(array, packed, &rows);
    } else if (columns.count <= FEW_COLUMNS) {
        plain(array, packed, &rows);
    } else {
        /* The packed lines of so many columns could all fall into one set of the cache. */
        for (size_t row = 0; row < column->count; row += TILE_ROWS) {
            const msv_loop some = loop_over(column, msv_min_size(TILE_ROWS, column->count - row));
            plain(array + (ptrdiff_t)row * column->stride, packed + row * block,
                  &(msv_block_rows){block, columns, some, ahead});
        }
    }
}

/* Returns where the tile's offsets or strides count from. */
MSV_INLINE char *tile_at(const msv_shape *shape, char *array, size_t first, size_t count, const mover *with,
                         tile *out) {
    *out = (tile){loop_over(shape, count), shape->near ? shape->near + first : NULL, ahead_in(shape, with)};
    return array + (ptrdiff_t)first * shape->stride;
}

static void move_shaped_items(const msv_shape *shape, char *array, char *packed, size_t first, size_t count,
                              const mover *with) {
    const msv_shape *item = shape->item;
    const msv_method method = count > 1 ? shape->plan.method : MSV_BY_ITEM;
    if (method == MSV_BY_FIELDS) {
        msv_fields_move(&shape->plan.fields, array + (ptrdiff_t)first * shape->stride, packed,
                        &(msv_loop){count, shape->stride, shape->item_bytes}, ahead_in(shape, with),
                        with->way);
        return;
    }
    if (method == MSV_BY_ROW) {
        const msv_block_rows blocks = {item->item_bytes, loop_over(shape, count),
                                       loop_over(item, item->count), with->prefetches ? shape->stride : 0};
        with->kernels->strided[with->way][item->plan.block_class](array + (ptrdiff_t)first * shape->stride,
                                                                  packed, &blocks);
        return;
    }
    if (method == MSV_BY_PAIRS) {
        const msv_block_rows pairs = {item->item->item_bytes, loop_over(shape, count),
                                      loop_over(item, item->count), with->prefetches ? shape->stride : 0};
        msv_block_pairs_move(array + (ptrdiff_t)first * shape->stride, packed, &pairs, item->item->stride,
                             with->way);
        return;
    }
    for (size_t done = 0, step = 1; done < count; done += step) {
        char *at = packed + done * shape->item_bytes;
        tile some;
        if (method == MSV_BY_RUN) {
            step = msv_min_size(count - done, TILE_BYTES / (item->bytes + MSV_LINE));
            move_by_run(item, item->bytes, tile_at(shape, array, first + done, step, with, &some), at, &some,
                        with);
        } else if (method == MSV_BY_STRIP) {
            step = msv_min_size(count - done, MSV_STRIP_BYTES / shape->gap);
            char *corner = tile_at(shape, array, first + done, step, with, &some);
            move_strip(item, corner, at, some.items, with);
        } else {
            move_range(item, array + msv_item_offset(shape, first + done), at, 0, shape->item_bytes, with);
        }
    }
}

MSV_INLINE void move_items(const msv_shape *shape, char *array, char *packed, size_t first, size_t count,
                           const mover *with) {
    MSV_ASSERT(shape->kind != MSV_SHAPE_JOINED && count > 0 && first + count <= shape->count);
    const bool in_words = shape->plan.window.lane_bytes == MSV_WORD;
    msv_window_kernel *by_window =
        (in_words ? with->kernels->word_window : with->kernels->byte_window)[with->way];
    if (shape->plan.window.items && by_window) {
        char *lowest = array + (ptrdiff_t)first * shape->stride + (shape->item ? shape->item->low : 0);
        const size_t moved = by_window(lowest, packed, &shape->plan.window, count, ahead_in(shape, with));
        if (moved == count)
            return;
        packed += moved * shape->item_bytes;
        first += moved;
        count -= moved;
    }
    if (shape->plan.method == MSV_BY_BLOCK) {
        tile all;
        array = tile_at(shape, array, first, count, with, &all);
        move_blocks(array, packed, shape->item_bytes, shape->plan.block_class, &all, with);
    } else {
        move_shaped_items(shape, array, packed, first, count, with);
    }
}

/* The part that holds a packed byte, or the entry that closes the list. */
static const msv_shape_part *part_at(const msv_shape *shape, size_t offset) {
    const msv_shape_part *part = shape->parts;
    if (offset == 0 || offset == shape->bytes)
        return offset ? part + shape->count : part;
    for (size_t left = shape->count; left > 1; left -= left / 2)
        part += part[left / 2].start <= offset ? left / 2 : 0;
    return part;
}

static void move_parts(const msv_shape *shape, char *array, char *packed, size_t offset, size_t bytes,
                       const mover *with) {
    msv_runs_kernel *by_runs =
        shape->plan.method == MSV_BY_SHORT_RUNS ? with->kernels->short_runs[with->way] : NULL;
    const size_t end = offset + bytes;
    for (const msv_shape_part *part = part_at(shape, offset), *next; offset < end; part = next) {
        next = part + 1;
        const size_t skipped = offset - part->start;
        size_t step = msv_min_size(end, next->start) - offset;
        if (by_runs && step == msv_part_bytes(part)) {
            next = part_at(shape, end);
            step = next->start - offset;
            by_runs(array, packed, part, next);
        } else if (part->shape) {
            move_range(part->shape, array + part->offset, packed, skipped, step, with);
        } else if (step) {
            move_run(array + part->offset + skipped, packed, step, with);
        }
        packed += step;
        offset += step;
    }
}

static void move_range(const msv_shape *shape, char *array, char *packed, size_t offset, size_t bytes,
                       const mover *with) {
    if (!shape) {
        move_run(array + offset, packed, bytes, with);
        return;
    }
    if (shape->kind == MSV_SHAPE_JOINED) {
        move_parts(shape, array, packed, offset, bytes, with);
        return;
    }
    const size_t size = shape->item_bytes;
    size_t first = 0;
    size_t count = shape->count;
    if (bytes != shape->bytes) {
        first = offset / size;
        const size_t skipped = offset - first * size;
        if (skipped) {
            const size_t head = msv_min_size(bytes, size - skipped);
            move_range(shape->item, array + msv_item_offset(shape, first++), packed, skipped, head, with);
            packed += head;
            bytes -= head;
        }
        count = bytes / size;
    }
    if (count)
        move_items(shape, array, packed, first, count, with);
    if (bytes > count * size)
        move_range(shape->item, array + msv_item_offset(shape, first + count), packed + count * size, 0,
                   bytes - count * size, with);
}

MSV_INLINE void move(const msv_layout *layout, const void *base, size_t offset, const void *packed,
                     size_t bytes, msv_way way) {
    if (bytes == 0)
        return;
    MSV_ASSERT(offset <= layout->facts.bytes && bytes <= layout->facts.bytes - offset);
    const msv_shape *shape = layout->whole.shape;
    char *array = (char *)msv_unconst(base) + layout->whole.offset;
    const mover with = {layout->kernels, way, layout->prefetches};
    if (bytes == layout->facts.bytes && shape &&
        shape->kind != MSV_SHAPE_JOINED) /* the fast path of a small message */
        move_items(shape, array, msv_unconst(packed), 0, shape->count, &with);
    else
        move_range(shape, array, msv_unconst(packed), offset, bytes, &with);
}

void msv_layout_read_privately(const msv_layout *layout, const void *base, size_t offset, void *packed,
                               size_t bytes) {
    move(layout, base, offset, packed, bytes, MSV_PACKING);
}

/* Where a packed byte lies. `*bytes` is cut to what follows it contiguously. */
static char *run_at(const msv_layout *layout, const void *base, size_t offset, size_t *bytes) {
    char *array = (char *)msv_unconst(base) + layout->whole.offset;
    for (const msv_shape *shape = layout->whole.shape; shape;) {
        const size_t index = shape->kind == MSV_SHAPE_JOINED ? (size_t)(part_at(shape, offset) - shape->parts)
                                                             : offset / shape->item_bytes;
        const msv_child child = msv_child_of(shape, index);
        array += child.offset;
        offset -= child.start;
        *bytes = msv_min_size(*bytes, child.bytes - offset);
        shape = child.shape;
    }
    return array + offset;
}

/* Packs into a private buffer, and publishes that. Long runs are published directly: staging them gains
 * nothing. */
static MSV_NOINLINE void read_staged(const msv_layout *layout, const void *base, size_t offset, char *packed,
                                     size_t bytes) {
    _Alignas(MSV_LINE) char room[MSV_PUBLISH_STAGING + MSV_LINE];
    for (size_t done = 0, step = 0; done < bytes; done += step) {
        step = bytes - done;
        char *staged = run_at(layout, base, offset + done, &step);
        if (step < msv_min_size(bytes - done, MSV_PUBLISH_STAGING / 2)) {
            staged = room + (uintptr_t)(packed + done) % MSV_LINE;
            step = msv_min_size(bytes - done, MSV_PUBLISH_STAGING);
            msv_layout_read_privately(layout, base, offset + done, staged, step);
        }
        msv_publish(packed + done, staged, step);
    }
}

void msv_layout_read(const msv_layout *layout, const void *base, size_t offset, void *packed, size_t bytes) {
    /* Only a few store misses can be in flight, so a short piece prefetches all its lines for writing first.
     */
    for (size_t at = 0; bytes < MSV_PUBLISH_MIN_STAGED && at < bytes; at += MSV_LINE)
        msv_cpu_own_line((char *)packed + at);
    if (bytes >= MSV_PUBLISH_MIN_STAGED && bytes <= LONGEST_PIECE &&
        msv_min_size(bytes, layout->facts.grain) <= MSV_PUBLISH_STAGING && msv_publishing_pays())
        read_staged(layout, base, offset, packed, bytes);
    else
        msv_layout_read_privately(layout, base, offset, packed, bytes);
}

void msv_layout_write_privately(const msv_layout *layout, void *base, size_t offset, const void *packed,
                                size_t bytes) {
    move(layout, base, offset, packed, bytes, MSV_UNPACKING);
}

void msv_layout_write(const msv_layout *layout, void *base, size_t offset, const void *packed, size_t bytes) {
    /* The piece is in another core's cache, and short blocks would fetch it line by line. */
    for (size_t at = 0; at < msv_min_size(bytes, PIECE_PREFETCHED); at += MSV_LINE)
        __builtin_prefetch((const char *)packed + at);
    msv_layout_write_privately(layout, base, offset, packed, bytes);
}

void msv_layout_copy(const msv_layout *to, void *to_base, size_t to_offset, const msv_layout *from,
                     const void *from_base, size_t from_offset, size_t bytes) {
    _Alignas(MSV_LINE) char bounce[MAX_BOUNCE];
    const size_t grain = msv_max_size(msv_max_size(from->facts.grain, to->facts.grain), 1);
    const size_t room = msv_min_size(msv_round_up(MIN_BOUNCE, grain), sizeof bounce);
    for (size_t done = 0, step = 0; done < bytes; done += step) {
        /* A long run on either side is packed or unpacked directly, without the bounce buffer. */
        size_t from_run = bytes - done;
        size_t to_run = bytes - done;
        const char *source = run_at(from, from_base, from_offset + done, &from_run);
        char *target = run_at(to, to_base, to_offset + done, &to_run);
        step = msv_max_size(from_run, to_run);
        if (step < msv_max_size(LONG_RUN, grain)) {
            step = msv_min_size(bytes - done, room);
            msv_layout_read_privately(from, from_base, from_offset + done, bounce, step);
            msv_layout_write_privately(to, to_base, to_offset + done, bounce, step);
        } else if (step == from_run) {
            msv_layout_write_privately(to, to_base, to_offset + done, source, step);
        } else {
            msv_layout_read_privately(from, from_base, from_offset + done, target, step);
        }
    }
}

size_t msv_layout_hold_bytes(const msv_layout *layout, size_t piece) {
    return layout->facts.grain > piece ? msv_min_size(layout->facts.grain, MAX_HOLD) : 0;
}

void msv_layout_write_held(const msv_layout *layout, void *base, size_t start, size_t end, char *held,
                           size_t offset, const char *packed, size_t bytes) {
    MSV_ASSERT(start <= offset && offset + bytes <= end);
    const size_t room = msv_max_size(msv_layout_hold_bytes(layout, 0), 1);
    while (bytes) {
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): only a layout with a grain is held
        const size_t filled = (offset - start) % room;
        const size_t step = msv_min_size(bytes, room - filled);
        memcpy(held + filled, packed, step);
        offset += step;
        packed += step;
        bytes -= step;
        if (filled + step == room || offset == end)
            msv_layout_write(layout, base, offset - filled - step, held, filled + step);
    }
}
