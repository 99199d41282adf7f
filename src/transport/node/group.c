#include "transport/node/group.h"

void msv_slot_offer(msv_slot *slot, uint32_t first_round, int readers) {
    atomic_store_explicit(&slot->readers, (uint32_t)readers, memory_order_relaxed);
    MSV_SET_HINT(slot->has_sleepers, false);
    for (int cell = 0; cell < MSV_CELLS; cell++)
        atomic_store_explicit(&slot->cells[cell].round, first_round, memory_order_relaxed);
    atomic_store_explicit(&slot->relayed.round, first_round, memory_order_relaxed);
    atomic_store_explicit(&slot->cursors.written, 0, memory_order_relaxed);
    atomic_store_explicit(&slot->cursors.released, 0, memory_order_relaxed);
    atomic_store_explicit(&slot->cursors.arrivals, 0, memory_order_relaxed);
    atomic_store_explicit(&slot->cursors.consumed, 0, memory_order_relaxed);
}

int msv_slot_take(msv_arena *arena) {
    for (int index = 0; index < MSV_SLOTS; index++) {
        msv_slot *slot = &arena->shared->slots[index];
        if (index == arena->slots_reserved && !msv_arena_reserve(arena, slot, sizeof *slot))
            break;
        arena->slots_reserved += index == arena->slots_reserved;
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

void msv_group_leave(msv_node_group *group) {
    for (size_t i = 0; group->arena && i < MSV_STAGING_AREAS; i++)
        if (group->arena->areas[i].readers == group)
            group->arena->areas[i].readers = NULL;
    if (group->log)
        group->log->user = NULL;
    for (int local = 0; local < group->size; local++)
        atomic_fetch_sub_explicit(&group->locals[local].slot->readers, 1, memory_order_release);
}

void msv_group_wake(const msv_node_group *group) {
    MSV_SET_HINT(group->own->has_sleepers, false);
    for (int local = 0; local < group->size; local++)
        if (local != group->me)
            msv_doorbell_wake(&group->locals[local].arena->doorbell);
}

int msv_group_find_late(msv_node_group *group, uint32_t round) {
    if ((int32_t)(group->posted - round) >= 0)
        return -1;
    for (int local = 0; local < group->size; local++)
        if (local != group->me && !msv_group_has_posted(group, local, round))
            return local;
    group->posted = round;
    return -1;
}

void msv_group_fetch_batch(const msv_node_group *group, int local) {
    msv_slot *slot = group->locals[local].slot;
    const uint32_t first = group->round + MSV_FETCHED_ROUNDS;
    const uint32_t end = first + MSV_FETCHED_ROUNDS;
    __builtin_prefetch(msv_slot_cell(slot, end + MSV_FETCHED_ROUNDS));
    if (!msv_group_has_posted(group, local, end))
        return;
    /* The payloads are guessed to be like this round's. */
    const msv_cell *cell = msv_group_cell(group, local);
    const uintptr_t by_cell = (uintptr_t)msv_cell_payload(cell) - (uintptr_t)group->cell * MSV_SHORT_PAYLOAD;
    for (uint32_t round = first; round != end; round++) {
        __builtin_prefetch(msv_slot_cell(slot, round));
        if (cell->length <= MSV_SHORT_PAYLOAD)
            msv_prefetch_payload(
                msv_cpu_line_at(by_cell + (uintptr_t)msv_cell_index(round) * MSV_SHORT_PAYLOAD),
                cell->length);
    }
}

/* ---- Payload logs ---- */

/* Whether all ranks are done with the log's entry, which they show by posting the round after it. */
static bool is_read(msv_payload_log *log, uint32_t entry) {
    return msv_group_find_late(log->user, log->entries[entry % MSV_CELLS].round + 1) < 0;
}

/* Takes one that has no user, or whose user's payloads have all been read. */
static msv_payload_log *borrow_log(msv_node_group *group) {
    msv_arena *arena = group->arena;
    for (size_t i = 0; i < MSV_PAYLOAD_LOGS; i++) {
        msv_payload_log *log = &arena->logs[i];
        if (log->user && msv_group_find_late(log->user, log->last_round + 1) >= 0)
            continue;
        if (!log->data && !msv_arena_reserve(arena, &arena->shared->logs[i], sizeof *log->data))
            break;
        if (log->user)
            log->user->log = NULL;
        *log =
            (msv_payload_log){.user = group, .data = &arena->shared->logs[i], .last_round = group->round - 1};
        return log;
    }
    return NULL;
}

static char *take_from_log(msv_payload_log *log, uint32_t round, size_t length) {
    if (length <= MSV_SHORT_PAYLOAD) {
        log->last_round = round;
        for (size_t offset = 0; offset < length; offset += MSV_LINE)
            msv_cpu_own_line(log->data->by_cell[msv_cell_index(round + MSV_OWNED_ROUNDS)] + offset);
        return log->data->by_cell[msv_cell_index(round)];
    }
    const uint64_t bytes = msv_round_up(length, MSV_LINE);
    const uint64_t to_end = MSV_PAYLOAD_LOG_BYTES - log->head % MSV_PAYLOAD_LOG_BYTES;
    const uint64_t start = log->head + (bytes > to_end ? to_end : 0);
    while (start + bytes - log->tail > MSV_PAYLOAD_LOG_BYTES || log->next - log->first == MSV_CELLS) {
        /* A quarter at a time, if it can, since each look takes a line from the readers. */
        const uint32_t ahead = log->first + (log->next - log->first) / 4;
        if (is_read(log, ahead))
            log->first = ahead;
        else if (!is_read(log, log->first))
            return NULL;
        log->tail = log->entries[log->first++ % MSV_CELLS].end;
    }
    log->head = start + bytes;
    log->entries[log->next++ % MSV_CELLS] = (struct msv_log_entry){round, log->head};
    log->last_round = round;
    return log->data->queue + start % MSV_PAYLOAD_LOG_BYTES;
}

static char *find_room(msv_node_group *group, size_t length) {
    const bool is_in_step = group->posted == group->round - 1;
    if (!is_in_step && !group->log && group->size > 1)
        group->log = borrow_log(group);
    char *place = !is_in_step && group->log ? take_from_log(group->log, group->round, length) : NULL;
    if (place || msv_group_find_late(group, group->round - 1) >= 0)
        return place;
    if (length > MSV_RECORD_CAPACITY)
        group->wide_round = group->round;
    return msv_slot_area(group->own, group->round, length);
}

char *msv_group_reserve(msv_node_group *group, size_t length) {
    char *outside = length > MSV_RECORD_INLINE ? find_room(group, length) : NULL;
    return outside || length <= MSV_RECORD_INLINE ? msv_group_place(group, outside, length) : NULL;
}
