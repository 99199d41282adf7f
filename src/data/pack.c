/* Walks a shape from any byte on. */
#include "data/copy.h"
#include "data/layout_shape.h"

static void move(const msv_shape *shape, char *memory, size_t offset, char *packed, size_t bytes,
                 bool writes) {
    if (!shape) {
        msv_copy(writes ? memory + offset : packed, writes ? packed : memory + offset, bytes);
        return;
    }
    size_t index = shape->parts ? 0 : offset / shape->item_bytes;
    while (shape->parts && shape->parts[index + 1].start <= offset)
        index++;
    offset -= shape->parts ? shape->parts[index].start : index * shape->item_bytes;
    for (; bytes; index++, offset = 0) {
        const msv_shape_part *part = shape->parts ? &shape->parts[index] : NULL;
        const size_t step = msv_least(bytes, (part ? msv_part_bytes(part) : shape->item_bytes) - offset);
        if (step)
            move(part ? part->shape : shape->item,
                 memory + (part ? part->offset : msv_item_offset(shape, index)), offset, packed, step,
                 writes);
        packed += step;
        bytes -= step;
    }
}

void msv_layout_read(const msv_layout *layout, const void *base, size_t offset, void *packed, size_t bytes) {
    if (bytes)
        move(layout->whole.shape, (char *)msv_unconst(base) + layout->whole.offset, offset, packed, bytes,
             false);
}

void msv_layout_write(const msv_layout *layout, void *base, size_t offset, const void *packed, size_t bytes) {
    if (bytes)
        move(layout->whole.shape, (char *)base + layout->whole.offset, offset, msv_unconst(packed), bytes,
             true);
}
