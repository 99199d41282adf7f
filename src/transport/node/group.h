/* A node group: the ranks of a communicator on one node. Each has a slot, which it writes and all read.
 * A rank posts round k + 1 only after it has read round k, and nobody finishes a round before all have
 * posted it, so two cells would do. With more, a rank can own the next one's lines before it needs them. */
#ifndef MSV_TRANSPORT_NODE_GROUP_H
#define MSV_TRANSPORT_NODE_GROUP_H

#include "base/cpu.h"
#include "transport/node/arena.h"

typedef struct msv_local_rank {
    msv_slot *slot;
    msv_shared *arena; /* NULL for a rank alone, whose slot is private memory */
    int rank;          /* in the communicator; local ranks are in this order */
} msv_local_rank;

typedef struct msv_node_group {
    msv_local_rank *locals;
    msv_slot *own;
    int size, me;
    uint32_t round;
    uint64_t streamed; /* where the next large collective starts on the cursors */
} msv_node_group;

/* The index of a slot that nobody reads any more, or -1. */
int msv_slot_take(msv_arena *arena);
/* Clears a slot, before any of its `readers` looks at it. */
void msv_slot_offer(msv_slot *slot, uint32_t first_round, int readers);
void msv_slot_return(msv_arena *arena, int index);

/* Called by every rank once it has read its last round. */
void msv_group_leave(msv_arena *arena, const msv_node_group *group);

MSV_INLINE msv_record *msv_group_cell(const msv_node_group *group, int local) {
    return &group->locals[local].slot->cells[group->round % MSV_CELLS];
}

/* Starts a round, and gives this rank's cell for it. */
MSV_INLINE msv_record *msv_group_next(msv_node_group *group) {
    return &group->own->cells[++group->round % MSV_CELLS];
}

MSV_COLD void msv_group_wake(const msv_node_group *group);

MSV_INLINE void msv_group_post(const msv_node_group *group, msv_record *cell) {
    atomic_store_explicit(&cell->round, group->round, memory_order_release);
    if (MSV_UNLIKELY(MSV_HINT(group->own->has_sleepers)))
        msv_group_wake(group);
}

MSV_INLINE bool msv_group_has(const msv_node_group *group, const msv_record *cell) {
    return atomic_load_explicit(&cell->round, memory_order_acquire) == group->round;
}

/* After posting to ranks that all read each other. A line costs one trip between cores if its writer owns
 * it and nobody looks too early, and two otherwise. So a rank takes its next cell back from the readers now,
 * as far as this round's payload reached, since programs repeat their calls. And it waits for its post to
 * be visible before it looks at the others': a late rank then leaves together with the early ones, and they
 * arrive together next time. */
MSV_INLINE void msv_group_keep_step(const msv_node_group *group, size_t length) {
    msv_cpu_drain_stores();
    msv_record *next = &group->own->cells[(group->round + 1) % MSV_CELLS];
    next->inline_data[0] = 0;
    if (length > MSV_RECORD_INLINE)
        for (size_t offset = 0; offset < length; offset += MSV_LINE)
            next->data[offset] = 0;
}

/* Starts to fetch a payload whose length is a guess, beside the line that tells the true one. */
MSV_INLINE void msv_group_expect(const msv_record *cell, size_t length) {
    if (length > MSV_RECORD_INLINE)
        for (size_t offset = 0; offset < length; offset += MSV_LINE)
            __builtin_prefetch(cell->data + offset);
}

#endif
