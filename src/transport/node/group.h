/* A node group: the ranks of a communicator on one node. Each has a slot, which it writes and all read.
 *
 * A slot's cells are a log: a rank posts one in each round, once it is done with the round before. It may be
 * MSV_WINDOW rounds ahead of the slowest post, and checks the others' cells at most as many rounds late, so
 * twice as many cells are never overwritten too early. A long payload lies in one of four areas of the slot
 * while the ranks are in step, and otherwise in a payload log that the group borrows from the arena. */
#ifndef MSV_TRANSPORT_NODE_GROUP_H
#define MSV_TRANSPORT_NODE_GROUP_H

#include "base/host/cpu.h"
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
    int fan_in; /* the most ranks that poll one line */
    uint32_t round, cell;
    uint32_t posted;                      /* by all ranks, as far as this one knows */
    uint32_t wide_round;                  /* the latest whose payload took two areas */
    uint32_t barriers;                    /* of large collectives in lockstep */
    uint64_t streamed;                    /* where the next large collective starts on the cursors */
    uint32_t shown_staging, shown_window; /* as they stand there */
    msv_arena *arena;
    msv_payload_log *log;
} msv_node_group;

/* The index of a slot that nobody reads any more, or -1. */
int msv_slot_take(msv_arena *arena);
/* Clears a slot, before any of its `readers` looks at it. */
void msv_slot_offer(msv_slot *slot, uint32_t first_round, int readers);
void msv_slot_return(msv_arena *arena, int index);

/* Called by every rank once it has read its last round. */
void msv_group_leave(msv_node_group *group);

/* Rounds take the cells in an order without a stride. A reader's processor would otherwise fetch the next
 * ones by itself, just before they are written. */
MSV_INLINE uint32_t msv_cell_index(uint32_t round) {
    return round * (18 * round + 37) % MSV_CELLS;
}

MSV_INLINE msv_cell *msv_slot_cell(msv_slot *slot, uint32_t round) {
    return &slot->cells[msv_cell_index(round)];
}

MSV_INLINE void msv_group_next(msv_node_group *group) {
    group->cell = msv_cell_index(++group->round);
}

/* Of this round. */
MSV_INLINE msv_cell *msv_group_cell(const msv_node_group *group, int local) {
    return &group->locals[local].slot->cells[group->cell];
}

MSV_INLINE bool msv_group_has(const msv_node_group *group, const msv_cell *cell) {
    return atomic_load_explicit(&cell->round, memory_order_acquire) == group->round;
}

static inline bool msv_group_has_posted(const msv_node_group *group, int local, uint32_t round) {
    const msv_cell *cell = msv_slot_cell(group->locals[local].slot, round);
    return (int32_t)(atomic_load_explicit(&cell->round, memory_order_acquire) - round) >= 0;
}

/* The first other rank that has not posted that round, or -1. */
int msv_group_find_late(msv_node_group *group, uint32_t round);

/* Rounds of one parity share half of the areas, which a wide payload takes whole. */
MSV_INLINE char *msv_slot_area(msv_slot *slot, uint32_t round, size_t length) {
    return slot->areas + (round % 2 * 2 + (length <= MSV_RECORD_CAPACITY ? round / 2 % 2 : 0)) *
                             (size_t)MSV_RECORD_CAPACITY;
}

/* Gives the place of this round's payload: its cell if it fits, and otherwise `outside`. */
MSV_INLINE char *msv_group_place(const msv_node_group *group, char *outside, size_t length) {
    msv_cell *cell = &group->own->cells[group->cell];
    if (length <= MSV_RECORD_INLINE)
        return cell->inline_data;
    cell->offset = (int32_t)(outside - (char *)cell);
    return outside;
}

/* Where this round's payload goes, or NULL until the others have caught up. The window must have room. */
char *msv_group_reserve(msv_node_group *group, size_t length);

MSV_COLD void msv_group_wake(const msv_node_group *group);

MSV_INLINE void msv_group_post(const msv_node_group *group, msv_signature signature, uint16_t flags,
                               size_t length) {
    msv_cell *cell = &group->own->cells[group->cell];
    MSV_ASSERT(group->round - group->posted <= MSV_WINDOW && length <= MSV_WIDE_CAPACITY);
    cell->signature = signature;
    cell->flags = flags;
    cell->length = (uint16_t)length;
    atomic_store_explicit(&cell->round, group->round, memory_order_release);
    if (MSV_UNLIKELY(MSV_HINT(group->own->has_sleepers)))
        msv_group_wake(group);
}

/* After posting to ranks that all read each other. A line costs one trip between cores if its writer owns
 * it and nobody looks too early, and two otherwise. So a rank takes its next cell back from the readers now,
 * as far as this round's payload reached, since programs repeat their calls. And it waits for its post to
 * be visible before it looks at the others': a late rank then leaves together with the early ones, and they
 * arrive together next time. */
MSV_INLINE void msv_group_keep_step(const msv_node_group *group, size_t length) {
    msv_cpu_drain_stores();
    if (MSV_UNLIKELY(group->posted != group->round - 1))
        return;
    msv_slot_cell(group->own, group->round + 1)->inline_data[MSV_RECORD_INLINE - 1] = 0;
    char *next = msv_slot_area(group->own, group->round + 1, 0);
    if (length > MSV_RECORD_INLINE && length <= MSV_RECORD_CAPACITY && group->wide_round != group->round - 1)
        for (size_t offset = 0; offset < length; offset += MSV_LINE)
            next[offset] = 0;
}

MSV_INLINE void msv_prefetch_payload(const char *payload, size_t length) {
    if (length > MSV_RECORD_INLINE)
        for (size_t offset = 0; offset < length; offset += MSV_LINE)
            __builtin_prefetch(payload + offset);
}

/* Ranks that run ahead hide those trips instead. A writer claims its cells early. A reader fetches a batch
 * once it has seen that they are written, so that when it is close behind it takes no line away. */
enum { MSV_OWNED_ROUNDS = 5, MSV_FETCHED_ROUNDS = 8 };

MSV_INLINE void msv_group_own_ahead(const msv_node_group *group) {
    msv_cpu_own_line(msv_slot_cell(group->own, group->round + MSV_OWNED_ROUNDS));
}

void msv_group_fetch_batch(const msv_node_group *group, int local);

MSV_INLINE void msv_group_fetch_ahead(const msv_node_group *group, int local) {
    if (group->round % MSV_FETCHED_ROUNDS == 0)
        msv_group_fetch_batch(group, local);
}

#endif
