/* Large collectives on a node. Each rank writes its data once, as a stream through its staging area, and
 * the others read it from there as it appears. All streams share one scale of positions, and a writer stays
 * within its window of the slowest reader. A stream starts only after a handshake, so the cursors and
 * windows of the last one are no longer being read.
 *
 * Among many ranks, following each other's cursors would cost more than the data. They go in lockstep
 * instead. */
#ifndef MSV_TRANSPORT_NODE_STREAM_H
#define MSV_TRANSPORT_NODE_STREAM_H

#include "data/blocks.h"
#include "data/layout/region.h"
#include "data/reduce/reduce.h"
#include "transport/node/group.h"

/* The largest element that can be reduced: two must fit the spare staging area. */
enum { MSV_STREAM_ELEMENT = MSV_SPARE_STAGING / 2 };

/* A stretch of all ranks' streams, in lockstep. */
typedef struct msv_stream_segment {
    size_t position, bytes;
    size_t share, slice; /* what a rank combines, and how much of that at a time */
    uint32_t offset;     /* in the large staging areas */
    bool is_narrow;      /* it lies in the small ones */
} msv_stream_segment;

typedef struct msv_stream {
    msv_node_group *group;
    msv_arena *arena;
    uint64_t origin;
    size_t length;          /* of the longest stream */
    size_t unit;            /* positions are multiples of it */
    size_t piece;           /* written between two updates of the cursor */
    bool lingers;           /* finish only once all ranks have read, since some may go away meanwhile */
    msv_staging_area *area; /* the large one that it holds, if any */
    char *staging;          /* NULL until the first write */
    size_t window;
    size_t writable; /* what the readers allowed when last looked at */
    size_t written, taken, consumed;
    size_t turns;
    msv_stream_segment writing, combining, copying;
} msv_stream;

void msv_stream_begin(msv_stream *stream, msv_node_group *group, msv_arena *arena, size_t length, size_t unit,
                      bool all_write, bool lingers);

/* Copies the streams of local ranks `first` to `last`, but not this rank's own, into their blocks of
 * `target`. */
typedef struct msv_spread {
    const msv_region *source; /* NULL if this rank has no stream */
    const msv_region *target; /* NULL if it reads none */
    const msv_blocks *blocks;
    int first, last;
    size_t skipped;  /* positions at the start of each stream that this rank does not want */
    bool copies_own; /* its own block too, while the source is in the cache */
} msv_spread;

/* Combines the streams of local ranks 0 to `last`, in that order, and gives this rank the positions from
 * `low` up to `high`. `in` and `out` may overlap if `out` starts no later than position `low` of `in`. */
typedef struct msv_fold {
    const char *in;
    char *out;
    const msv_reducer *reducer;
    size_t low, high;
    int last;
    size_t min_slices; /* if not 0, the work is shared, in slices as for at least so many ranks */
    bool prefix;       /* `last` differs between ranks */
    bool alone;        /* no other rank wants this rank's input in that range, unless the work is shared */
} msv_fold;

/* Each advances a little, and says whether the collective is done on this rank. */
bool msv_stream_spread(msv_stream *stream, const msv_spread *spread);
bool msv_stream_fold(msv_stream *stream, const msv_fold *fold);

/* ---- For the two above ---- */

MSV_INLINE msv_cursors *msv_stream_cursors(const msv_stream *stream, int local) {
    return &stream->group->locals[local].slot->cursors;
}

MSV_INLINE size_t msv_cursor_read(const msv_stream *stream, const _Atomic uint64_t *cursor) {
    const uint64_t value = atomic_load_explicit(cursor, memory_order_acquire);
    return value > stream->origin ? (size_t)(value - stream->origin) : 0;
}

MSV_INLINE void msv_cursor_set(const msv_stream *stream, _Atomic uint64_t *cursor, size_t position) {
    atomic_store_explicit(cursor, stream->origin + position, memory_order_release);
}

/* This rank needs nothing before `position` of any stream any more. */
MSV_INLINE void msv_stream_consume(msv_stream *stream, size_t position) {
    MSV_ASSERT(position >= stream->consumed && position <= stream->length);
    if (position != stream->consumed)
        msv_cursor_set(stream, &stream->group->own->cursors.consumed, position);
    stream->consumed = position;
}

/* Where a position of a local rank's stream lies. `*bytes` is cut to what is contiguous there. */
MSV_INLINE char *msv_stream_at(const msv_stream *stream, int local, size_t position, size_t *bytes) {
    const msv_cursors *cursors = msv_stream_cursors(stream, local);
    const size_t offset = position < cursors->window ? position : position % cursors->window;
    *bytes = msv_min_size(*bytes, cursors->window - offset);
    return (char *)stream->group->locals[local].arena + cursors->staging + offset;
}

bool msv_lockstep_turn(msv_stream *stream, const msv_fold *fold, const msv_spread *spread);

/* Takes a large staging area, if one is free. Gives false if one will be in a moment. */
bool msv_stream_seek_area(msv_stream *stream);
/* Where to write next, with `*bytes` cut to what may be written now; or NULL. */
char *msv_stream_reserve(msv_stream *stream, size_t *bytes);
void msv_stream_commit(msv_stream *stream, size_t bytes);
/* Called once this rank has written and read everything, until it gives true. */
bool msv_stream_end(msv_stream *stream);

#endif
