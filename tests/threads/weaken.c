/* Shows that the tests would notice a missing order. Under ThreadSanitizer each atomic operation is a call
 * that takes its order as an argument. TEST_WEAKEN=release:FIELD or acquire:FIELD makes that order relaxed
 * for one field of the arena, just as changing the source would. */
#include "support/wrap.h"
#include "threads/counts.h"
#include "transport/node/ring.h"

#include <stdlib.h>
#include <string.h>

#define UNWATCHED __attribute__((no_sanitize("thread")))

static const msv_shared *volatile arenas[MSV_NODE_RANKS];
static atomic_size_t arena_count;
static const char *weak_release, *weak_acquire;

__attribute__((constructor)) static void read_choice(void) {
    const char *choice = getenv("TEST_WEAKEN");
    const char *field = choice ? strchr(choice, ':') : NULL;
    if (field)
        *(choice[0] == 'r' ? &weak_release : &weak_acquire) = field + 1;
}

WRAP(msv_arena_make);

UNWATCHED bool wrapped_msv_arena_make(msv_arena *arena) {
    const bool made = real_msv_arena_make(arena);
    arenas[atomic_fetch_add_explicit(&arena_count, 1, memory_order_relaxed)] = arena->shared;
    return made;
}

UNWATCHED static const char *field_in_slot(const msv_slot *slot, size_t offset) {
    const size_t cell = (offset - offsetof(msv_slot, cells)) / sizeof(msv_cell);
    switch (offset) {
    case offsetof(msv_slot, cursors.written):
        return "written";
    case offsetof(msv_slot, cursors.released):
        return "released";
    case offsetof(msv_slot, cursors.arrivals):
        return "arrivals";
    case offsetof(msv_slot, relayed):
        return "relayed";
    case offsetof(msv_slot, cursors.consumed):
        return "consumed";
    case offsetof(msv_slot, readers):
        return "readers";
    default:
        return cell < MSV_CELLS && (slot->cells[cell].flags & MSV_RECORD_LEAVES) ? "left_round" : "round";
    }
}

UNWATCHED static const char *field_in_rings(const msv_shared *arena, size_t offset) {
    const size_t index = offset / MSV_SMALL_RING;
    /* Not as atomics, whose loads come here. */
    const uint64_t *directory = (const void *)((const char *)arena + offsetof(msv_shared, directory));
    const bool is_small = index < MSV_NODE_RANKS && directory[index];
    return is_small && offset % MSV_SMALL_RING == 0 ? "ring_consumed" : "ring_sequence";
}

UNWATCHED static int order_for(const volatile void *address, int order, const char *weak) {
    for (size_t i = 0; weak && arenas[i]; i++) {
        const msv_shared *arena = arenas[i];
        const size_t in_slots = (uintptr_t)address - (uintptr_t)arena->slots;
        const size_t in_rings = (uintptr_t)address - (uintptr_t)arena->rings;
        const char *field =
            in_slots < sizeof arena->slots
                ? field_in_slot(&arena->slots[in_slots / sizeof(msv_slot)], in_slots % sizeof(msv_slot))
            : in_rings < sizeof arena->rings ? field_in_rings(arena, in_rings)
                                             : "";
        if (strcmp(field, weak) == 0)
            return memory_order_relaxed;
    }
    return order;
}

#define WEAKEN(bits)                                                                                       \
    void tsan_store##bits(volatile void *, uint##bits##_t,                                                 \
                          int) __asm__("__real___tsan_atomic" #bits "_store");                             \
    void store##bits(volatile void *, uint##bits##_t, int) __asm__("__wrap___tsan_atomic" #bits "_store"); \
    void store##bits(volatile void *address, uint##bits##_t value, int order) {                            \
        tsan_store##bits(address, value, order_for(address, order, weak_release));                         \
    }                                                                                                      \
    uint##bits##_t tsan_load##bits(const volatile void *,                                                  \
                                   int) __asm__("__real___tsan_atomic" #bits "_load");                     \
    uint##bits##_t load##bits(const volatile void *, int) __asm__("__wrap___tsan_atomic" #bits "_load");   \
    uint##bits##_t load##bits(const volatile void *address, int order) {                                   \
        count_poll(address);                                                                               \
        return tsan_load##bits(address, order_for(address, order, weak_acquire));                          \
    }

WEAKEN(32)
WEAKEN(64)

uint32_t tsan_subtract(volatile void *, uint32_t, int) __asm__("__real___tsan_atomic32_fetch_sub");
uint32_t subtract(volatile void *, uint32_t, int) __asm__("__wrap___tsan_atomic32_fetch_sub");
uint32_t subtract(volatile void *address, uint32_t value, int order) {
    return tsan_subtract(address, value, order_for(address, order, weak_release));
}

/* An addition that both acquires and releases keeps the other half. */
uint32_t tsan_add(volatile void *, uint32_t, int) __asm__("__real___tsan_atomic32_fetch_add");
uint32_t add(volatile void *, uint32_t, int) __asm__("__wrap___tsan_atomic32_fetch_add");
uint32_t add(volatile void *address, uint32_t value, int order) {
    if (order_for(address, order, weak_release) != order)
        return tsan_add(address, value, memory_order_acquire);
    return tsan_add(address, value,
                    order_for(address, order, weak_acquire) != order ? memory_order_release : order);
}
