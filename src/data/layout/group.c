/* Groups: joins that a plan rebuilds for each run, without allocating. */
#include "base/memory.h"
#include "data/layout/layout.h"
#include "data/layout/state.h"
#include "data/type.h"

typedef struct group_block {
    msv_layout layout;
    const void *base;
    size_t capacity;
    msv_shape shape;
    msv_shape_part parts[];
} group_block;

msv_layout *msv_layout_make_group(size_t capacity) {
    const msv_piece list = msv_piece_run(capacity, sizeof(msv_shape_part));
    group_block *block =
        list.flaw ? NULL : msv_allocate(1, sizeof *block + list.bytes + sizeof(msv_shape_part));
    if (!block)
        return NULL;
    block->capacity = capacity;
    block->shape = (msv_shape){.kind = MSV_SHAPE_JOINED, .parts = block->parts};
    block->layout = (msv_layout){.whole.shape = &block->shape,
                                 .kernels = msv_pack_kernels_for(msv_cpu_simd()),
                                 .is_group = true,
                                 .references = 1};
    msv_layout_group_clear(&block->layout);
    return &block->layout;
}

void msv_layout_group_clear(msv_layout *group) {
    group->facts = (msv_layout_facts){.type = MSV_BYTE_TYPE};
    group->count = 0;
    group->prefetches = false;
    group->whole.shape->count = 0;
    group->whole.shape->bytes = 0;
}

void msv_layout_group_add(msv_layout *group, const void *array, const msv_layout *part) {
    group_block *block = MSV_CONTAINER(group, group_block, layout);
    msv_layout_facts *facts = &group->facts;
    MSV_ASSERT(group->is_group && !part->is_group && block->shape.count < block->capacity);
    const size_t index = block->shape.count++;
    if (index == 0) {
        block->base = array;
        *facts = part->facts;
    }
    const ptrdiff_t offset = msv_address_offset(block->base, array);
    block->parts[index] =
        (msv_shape_part){part->whole.shape, offset + part->whole.offset, block->shape.bytes};
    block->shape.bytes += part->facts.bytes;
    block->parts[index + 1].start = block->shape.bytes;

    facts->bytes = block->shape.bytes;
    facts->low = offset + part->facts.low < facts->low ? offset + part->facts.low : facts->low;
    facts->high = offset + part->facts.high > facts->high ? offset + part->facts.high : facts->high;
    facts->type = msv_common_type(facts->type, part->facts.type);
    group->prefetches |= part->prefetches;
    facts->grain = msv_max_size(facts->grain, part->facts.grain);
    facts->overlaps |= part->facts.overlaps;
    group->count = msv_elements_in(facts->bytes, facts->type);
}
