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

/* Many ranks may have the line, so it is written only if it changes. */
static void write_through(msv_stream *stream, char *memory, size_t bytes) {
    stream->staging = memory;
    stream->window = bytes / stream->unit * stream->unit;
    const uint32_t offset = (uint32_t)(memory - (char *)stream->arena->shared);
    msv_node_group *group = stream->group;
    if (group->shown_staging == offset && group->shown_window == stream->window)
        return;
    group->own->cursors.staging = group->shown_staging = offset;
    group->own->cursors.window = group->shown_window = (uint32_t)stream->window;
}

/* A large area serves one collective at a time. A further one goes through its communicator's small area
 * until a large one is free, because waiting could deadlock with a rank that took them in another order. */
bool msv_stream_seek_area(msv_stream *stream) {
    msv_arena *arena = stream->arena;
    for (size_t i = 0; i < MSV_STAGING_AREAS; i++) {
        msv_staging_area *area = &arena->areas[i];
        char *memory = arena->shared->staging[i];
        area->is_reserved = area->is_reserved || msv_arena_reserve(arena, memory, MSV_STAGING_BYTES);
        if (area->is_busy || !area->is_reserved)
            continue;
        /* The last readers are inside a blocking call that needs nothing more from this rank. */
        if (area->readers && area->readers != stream->group &&
            slowest_reader(area->readers) < area->read_until)
            return false;
        area->readers = NULL;
        area->is_busy = true;
        stream->area = area;
        write_through(stream, memory, MSV_STAGING_BYTES);
        break;
    }
    return true;
}

char *msv_stream_reserve(msv_stream *stream, size_t *bytes) {
    if (!stream->staging) {
        if (!msv_stream_seek_area(stream))
            return NULL;
        if (!stream->area)
            write_through(stream, stream->group->own->spare_staging, MSV_SPARE_STAGING);
        stream->writable = stream->window;
    }
    if (stream->written == stream->writable) {
        const uint64_t slowest = slowest_reader(stream->group);
        const size_t read = slowest > stream->origin ? (size_t)(slowest - stream->origin) : 0;
        /* The window may move while nobody reads it. */
        if (!stream->area && read >= stream->written)
            (void)msv_stream_seek_area(stream);
        stream->writable = read + stream->window;
        if (stream->written == stream->writable)
            return NULL;
    }
    const size_t offset = stream->written % stream->window;
    *bytes = msv_min_size(msv_min_size(*bytes, stream->piece),
                          msv_min_size(stream->writable - stream->written, stream->window - offset));
    return stream->staging + offset;
}

void msv_stream_commit(msv_stream *stream, size_t bytes) {
    stream->written += bytes;
    MSV_ASSERT(stream->written <= stream->writable && stream->written <= stream->length);
    msv_cursor_set(stream, &stream->group->own->cursors.written, stream->written);
}

bool msv_stream_end(msv_stream *stream) {
    const uint64_t end = stream->origin + stream->length;
    if (stream->lingers && stream->staging && slowest_reader(stream->group) < end)
        return false;
    if (stream->area)
        *stream->area = (msv_staging_area){.is_reserved = true, .readers = stream->group, .read_until = end};
    stream->area = NULL;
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
    if (end <= stream->taken)
        return;
    /* Each rank starts with a different local rank, so that they do not all pull from one cache. */
    const int locals = spread->last - spread->first + 1;
    for (int step = 0; step < locals; step++) {
        const int local = spread->first + (me + step) % locals;
        const size_t seat_end = local == me ? 0 : msv_min_size(end, msv_block_bytes(spread->blocks, local));
        for (size_t position = stream->taken, bytes = 0; position < seat_end; position += bytes) {
            bytes = seat_end - position;
            const char *place = msv_stream_at(stream, local, position, &bytes);
            msv_region_write(spread->target,
                             msv_block_start(spread->blocks, local) + position - spread->skipped, place,
                             bytes);
        }
    }
    stream->taken = end;
    msv_stream_consume(stream, end);
}

bool msv_stream_spread(msv_stream *stream, const msv_spread *spread) {
    if (stream->group->size > stream->group->fan_in)
        return msv_lockstep_turn(stream, NULL, spread);
    const size_t to_write = spread->source ? spread->source->bytes : 0;
    stream->taken = msv_max_size(stream->taken, spread->target ? spread->skipped : stream->length);
    msv_stream_consume(stream, stream->taken);
    if (stream->written < to_write)
        write_piece(stream, spread);
    if (stream->taken < stream->length)
        read_piece(stream, spread);
    return stream->written == to_write && stream->taken == stream->length && msv_stream_end(stream);
}
