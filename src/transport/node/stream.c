/* A stream's staging area and flow control, and the collectives that only copy. */
#include "transport/node/stream.h"

enum { MIN_PIECE = 8192, MAX_PIECE = 65536, PIECES = 4 };

/* Each piece costs a trip between the cores, and helps only a reader that has nothing to write. */
void msv_stream_begin(msv_stream *stream, msv_node_group *group, msv_arena *arena, size_t length, size_t unit,
                      bool all_write, bool lingers) {
    const size_t wanted = all_write ? length : length / PIECES;
    const size_t piece = msv_min_size(msv_round_up(wanted + !wanted, MIN_PIECE), MAX_PIECE);
    *stream = (msv_stream){.group = group,
                           .arena = arena,
                           .origin = group->streamed,
                           .length = length,
                           .unit = unit,
                           .piece = piece / unit * unit,
                           .lingers = lingers};
    group->streamed += length;
}

static uint64_t slowest_reader(const msv_node_group *group) {
    uint64_t slowest = UINT64_MAX;
    for (int local = 0; local < group->size; local++) {
        const uint64_t consumed =
            atomic_load_explicit(&group->locals[local].slot->cursors.consumed, memory_order_acquire);
        slowest = consumed < slowest ? consumed : slowest;
    }
    return slowest;
}

/* The large area serves one collective at a time. Another one goes through its communicator's small area,
 * because waiting for its turn could deadlock with a rank that took them in the other order. */
static bool find_staging(msv_stream *stream) {
    msv_arena *arena = stream->arena;
    size_t bytes = MSV_SPARE_STAGING;
    if (arena->staging_busy) {
        stream->staging = stream->group->own->spare_staging;
    } else {
        /* The last readers are inside a blocking call that needs nothing more from this rank. */
        const msv_node_group *readers = arena->staging_readers;
        if (readers && readers != stream->group && slowest_reader(readers) < arena->staging_read_until)
            return false;
        arena->staging_readers = NULL;
        arena->staging_busy = stream->holds_staging = true;
        stream->staging = arena->shared->staging;
        bytes = MSV_STAGING_BYTES;
    }
    stream->window = stream->writable = bytes / stream->unit * stream->unit;

    return true;
}

char *msv_stream_reserve(msv_stream *stream, size_t *bytes) {
    if (!stream->staging && !find_staging(stream))
        return NULL;
    if (stream->written == stream->writable) {
        const uint64_t slowest = slowest_reader(stream->group);
        stream->writable =
            (slowest > stream->origin ? (size_t)(slowest - stream->origin) : 0) + stream->window;
        if (stream->written == stream->writable)
            return NULL;
    }
    const size_t offset = stream->written % stream->window;
    *bytes = msv_min_size(msv_min_size(*bytes, stream->piece),
                          msv_min_size(stream->writable - stream->written, stream->window - offset));
    return stream->staging + offset;
}

void msv_stream_commit(msv_stream *stream, size_t bytes) {
    msv_cursors *cursors = &stream->group->own->cursors;
    if (stream->written == 0) {
        cursors->staging = (uint32_t)(stream->staging - (char *)stream->arena->shared);
        cursors->window = (uint32_t)stream->window;
    }
    stream->written += bytes;
    MSV_ASSERT(stream->written <= stream->writable && stream->written <= stream->length);
    msv_cursor_set(stream, &cursors->written, stream->written);
}

bool msv_stream_end(msv_stream *stream) {
    if (!stream->holds_staging)
        return true;
    const uint64_t end = stream->origin + stream->length;
    if (stream->lingers && slowest_reader(stream->group) < end)
        return false;
    stream->arena->staging_readers = stream->group;
    stream->arena->staging_read_until = end;
    stream->arena->staging_busy = stream->holds_staging = false;
    return true;
}

static void write_piece(msv_stream *stream, const msv_spread *spread) {
    const size_t position = stream->written;
    size_t bytes = spread->source->bytes - position;
    char *place = msv_stream_reserve(stream, &bytes);
    if (!place)
        return;
    msv_region_publish(spread->source, position, place, bytes);
    msv_stream_commit(stream, bytes);
    if (spread->copies_own)
        msv_region_copy(spread->target, msv_block_start(spread->blocks, stream->group->me) + position,
                        spread->source, position, bytes);
}

static void read_piece(msv_stream *stream, const msv_spread *spread) {
    const int me = stream->group->me;
    size_t end = msv_min_size(stream->length, stream->taken + MAX_PIECE);
    for (int local = spread->first; local <= spread->last && end > stream->taken; local++) {
        const size_t length = msv_block_bytes(spread->blocks, local);
        if (local == me || length <= stream->taken)
            continue;
        const size_t written = msv_cursor_read(stream, &msv_stream_cursors(stream, local)->written);
        if (written < length)
            end = msv_min_size(end, written);
    }
    if (end == stream->taken)
        return;
    /* Each rank starts with a different local rank, so that they do not all pull from one cache. */
    const int locals = spread->last - spread->first + 1;
    for (int step = 0; step < locals; step++) {
        const int local = spread->first + (me + step) % locals;
        const size_t seat_end = local == me ? 0 : msv_min_size(end, msv_block_bytes(spread->blocks, local));
        for (size_t position = stream->taken, bytes = 0; position < seat_end; position += bytes) {
            bytes = seat_end - position;
            const char *place = msv_stream_at(stream, local, position, &bytes);
            msv_region_write(spread->target, msv_block_start(spread->blocks, local) + position, place, bytes);
        }
    }
    stream->taken = end;
    msv_stream_consume(stream, end);
}

bool msv_stream_spread(msv_stream *stream, const msv_spread *spread) {
    const size_t to_write = spread->source ? spread->source->bytes : 0;
    if (!spread->target && stream->taken < stream->length) {
        stream->taken = stream->length;
        msv_stream_consume(stream, stream->length);
    }
    if (stream->written < to_write)
        write_piece(stream, spread);
    if (stream->taken < stream->length)
        read_piece(stream, spread);
    return stream->written == to_write && stream->taken == stream->length && msv_stream_end(stream);
}
