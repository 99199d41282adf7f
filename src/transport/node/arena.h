/* A process's shared memory. It has no name in any file system, so nothing outlives the job: peers reach
 * it through the owner's descriptor in /proc, which only the same user may open, or are handed it. */
#ifndef MSV_TRANSPORT_NODE_ARENA_H
#define MSV_TRANSPORT_NODE_ARENA_H

#include "base/list.h"
#include "transport/node/doorbell.h"
#include "transport/node/wait_state.h"
#include "transport/record.h"

enum {
    MSV_ARENA_BYTES = 8 << 20,
    MSV_SLOTS = 264,
    MSV_WINDOW = 64, /* rounds that a rank may be ahead */
    MSV_CELLS = 2 * MSV_WINDOW,
    MSV_PAYLOAD_LOGS = 6,
    MSV_PAYLOAD_LOG_BYTES = 144 << 10,
    MSV_SHORT_PAYLOAD = 256,
    MSV_NAME_SPACE = 32 << 10,
    MSV_NAMES = 512,
    MSV_SPARE_STAGING = 2048,
    MSV_RING_SPACE = 528 << 10,
    MSV_CHUNK_BYTES = 16 << 10,
    MSV_CHUNKS = 32,
    MSV_STAGING_AREAS = 2,
    MSV_STAGING_BYTES = 336 << 10
};

/* How far a rank is in its communicator's large collectives, in bytes since the communicator was made. */
typedef struct msv_cursors {
    _Alignas(MSV_LINE_PAIR) _Atomic uint64_t written;
    uint32_t staging, window; /* where in its arena the rank writes this time, and how much fits */
    _Alignas(MSV_LINE_PAIR) _Atomic uint64_t consumed;
    /* For the barrier of ranks in lockstep, which write neither cursor meanwhile. */
    _Alignas(MSV_LINE) _Atomic uint32_t arrivals;
    _Alignas(MSV_LINE_PAIR) _Atomic uint32_t released;
} msv_cursors;

/* Offsets into the arena's names, where 0 is none. */
typedef struct msv_shared_site {
    uint16_t name, file;
    int32_t line;
} msv_shared_site;

/* One rank's part of a communicator. */
typedef struct msv_slot {
    msv_cell cells[MSV_CELLS];
    msv_shared_site sites[MSV_CELLS]; /* of the cells with MSV_RECORD_LEAVES */
    char areas[4 * MSV_RECORD_CAPACITY];
    msv_cursors cursors;
    _Alignas(MSV_LINE_PAIR) _Atomic uint32_t readers; /* ranks that have not yet let go of it */
    _Atomic bool has_sleepers;                        /* to be woken by the next post */
    msv_cell relayed;                                 /* a copy of the leader's, on its way down a tree */
    _Alignas(MSV_LINE_PAIR) char spare_staging[MSV_SPARE_STAGING];
} msv_slot;

typedef struct msv_log_memory {
    char by_cell[MSV_CELLS][MSV_SHORT_PAYLOAD];
    char queue[MSV_PAYLOAD_LOG_BYTES];
} msv_log_memory;

/*  directory   which ring is for which peer
 *  doorbell    how peers wake this process, or its progress thread
 *  wait state  what this process waits for, once a wait is long
 *  rings       a small one for each peer, and larger ones for those in use; shared by all communicators
 *  chunks      long pieces of messages, for any ring
 *  names       of the calls and files in the slots' sites
 *  staging     the streams of two large collectives
 *  logs        payloads of ranks that run ahead, for any slot
 *  slots       one for each communicator: cells and areas for handshakes, cursors and a small area for
 * streams
 *
 * Only the owner writes, but for the doorbell, the counters and flags of a ring's or a slot's readers, and
 * the staging area in a scan. */
typedef struct msv_shared {
    uint64_t identity;
    _Atomic uint64_t directory[MSV_NODE_RANKS]; /* the identities of their arenas */
    msv_doorbell doorbell;
    msv_wait_state wait_state;
    _Alignas(4096) char rings[MSV_RING_SPACE];
    char chunks[MSV_CHUNKS * MSV_CHUNK_BYTES];
    char names[MSV_NAME_SPACE];
    char staging[MSV_STAGING_AREAS][MSV_STAGING_BYTES];
    msv_log_memory logs[MSV_PAYLOAD_LOGS];
    msv_slot slots[MSV_SLOTS];
} msv_shared;

_Static_assert(sizeof(msv_shared) <= MSV_ARENA_BYTES, "the arena is bounded");

/* In place of a process id, once the descriptor is the peer's own. */
enum { MSV_HANDED_OVER = -1 };

/* What a peer needs to map an arena. */
typedef struct msv_arena_address {
    uint64_t identity;
    uint64_t process; /* equal for ranks that are threads of one process, which share the mapping */
    msv_shared *address;
    int32_t pid, descriptor;
} msv_arena_address;

/* A queue of payloads. Positions count bytes since it was borrowed. */
typedef struct msv_payload_log {
    struct msv_node_group *user;
    msv_log_memory *data; /* NULL until its pages are reserved */
    uint64_t head, tail;
    uint32_t last_round; /* that has used it */
    uint32_t first, next;
    struct msv_log_entry {
        uint32_t round;
        uint64_t end;
    } entries[MSV_CELLS];
} msv_payload_log;

typedef struct msv_staging_area {
    bool is_reserved, is_busy;
    const struct msv_node_group *readers; /* whose ranks may still be reading it */
    uint64_t read_until;
} msv_staging_area;

/* The owner's private view. */
typedef struct msv_arena {
    msv_shared *shared; /* NULL until it is made */
    msv_arena_address address;
    bool slot_taken[MSV_SLOTS];
    int slots_reserved;
    msv_payload_log logs[MSV_PAYLOAD_LOGS];
    /* A hash table of the strings in `names`, by address. */
    const char *named[MSV_NAMES];
    uint16_t name_offsets[MSV_NAMES];
    size_t name_count, name_bytes;
    size_t ring_count, large_rings, small_units;
    uint64_t busy_units; /* of ring space, a bit each */
    double next_sweep;
    msv_list rings_with_chunks, rings_with_units;
    uint32_t busy_chunks; /* a bit each */
    msv_staging_area areas[MSV_STAGING_AREAS];
} msv_arena;

/* Pages are reserved before they are used, so that a full machine shows as a failure and not as a fault. This
 * reserves all up to the first staging area. */
bool msv_arena_make(msv_arena *arena);
bool msv_arena_reserve(const msv_arena *arena, const void *start, size_t bytes);
void msv_arena_destroy(msv_arena *arena);

uint16_t msv_arena_add_name(msv_arena *arena, const char *text, size_t place);

/* Where peers find a string that outlives the job. */
MSV_INLINE uint16_t msv_arena_name(msv_arena *arena, const char *text) {
    const size_t place = (uintptr_t)text * 0x9e3779b97f4a7c15U >> 32 & (MSV_NAMES - 1);
    return MSV_LIKELY(arena->named[place] == text) ? arena->name_offsets[place]
                                                   : msv_arena_add_name(arena, text, place);
}

MSV_INLINE msv_shared_site msv_arena_site(msv_arena *arena, const char *name, const msv_site *site) {
    return (msv_shared_site){msv_arena_name(arena, name), msv_arena_name(arena, site->file), site->line};
}

/* NULL if the peer's memory cannot be reached. */
msv_shared *msv_arena_map(const msv_arena *own, const msv_arena_address *peer);
void msv_arena_unmap(const msv_arena *own, const msv_arena_address *peer, msv_shared *shared);

#endif
