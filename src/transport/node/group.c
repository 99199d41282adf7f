#include "transport/node/group.h"

void msv_slot_offer(msv_slot *slot, uint32_t first_round, int readers) {
    atomic_store_explicit(&slot->readers, (uint32_t)readers, memory_order_relaxed);
    for (int cell = 0; cell < MSV_CELLS; cell++)
        atomic_store_explicit(&slot->cells[cell].round, first_round, memory_order_relaxed);
    atomic_store_explicit(&slot->cursors.written, 0, memory_order_relaxed);
    atomic_store_explicit(&slot->cursors.folded, 0, memory_order_relaxed);
    atomic_store_explicit(&slot->cursors.consumed, 0, memory_order_relaxed);
}

int msv_slot_take(msv_arena *arena) {
    for (int index = 0; index < MSV_SLOTS; index++) {
        msv_slot *slot = &arena->shared->slots[index];
        if (!arena->slot_taken[index] && atomic_load_explicit(&slot->readers, memory_order_acquire) == 0) {
            arena->slot_taken[index] = true;
            return index;
        }
    }
    return -1;
}

void msv_slot_return(msv_arena *arena, int index) {
    MSV_ASSERT(arena->slot_taken[index]);
    arena->slot_taken[index] = false;
}

void msv_group_leave(msv_arena *arena, const msv_node_group *group) {
    if (arena->staging_readers == group)
        arena->staging_readers = NULL;
    for (int local = 0; local < group->size; local++)
        atomic_fetch_sub_explicit(&group->locals[local].slot->readers, 1, memory_order_release);
}

void msv_group_wake(const msv_node_group *group) {
    MSV_SET_HINT(group->own->has_sleepers, false);
    for (int local = 0; local < group->size; local++)
        if (local != group->me)
            msv_doorbell_wake(&group->locals[local].arena->doorbell);
}
