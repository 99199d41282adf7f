/* Large reductions on a node. Among a few ranks, each combines all that it wants. Otherwise they share the
 * work, in lockstep. */
#include "transport/node/stream.h"

enum { ASIDE_BYTES = 4096, ROUND_TRIP_BYTES = 8192 };

/* Alone, a rank reads (ranks - 1) streams; sharing, about 2 (ranks - 1) / ranks of one, and waits twice. */
static bool shares_work(const msv_stream *stream, const msv_fold *fold) {
    const size_t ranks = (size_t)stream->group->size;
    return fold->min_slices || stream->length / ranks * (ranks - 1) * (ranks - 2) > ROUND_TRIP_BYTES;
}

/* How many bytes from `position` on, up to `bytes`, every input has in one piece. */
static size_t ready_bytes(const msv_stream *stream, const msv_fold *fold, size_t position, size_t bytes) {
    if (stream->written <= position)
        return 0;
    bytes = msv_min_size(bytes, stream->written - position);
    for (int local = 0; local <= fold->last; local++) {
        if (local == stream->group->me)
            continue;
        const size_t written = msv_cursor_read(stream, &msv_stream_cursors(stream, local)->written);
        if (written <= position)
            return 0;
        bytes = msv_min_size(bytes, written - position);
        (void)msv_stream_at(stream, local, position, &bytes);
    }
    return bytes;
}

static const char *input(const msv_stream *stream, const msv_fold *fold, int local, size_t position) {
    size_t ignored = 0;
    return local == stream->group->me ? fold->in + position
                                      : msv_stream_at(stream, local, position, &ignored);
}

static void combine(const msv_stream *stream, const msv_fold *fold, char *out, size_t position,
                    size_t bytes) {
    const char *right = input(stream, fold, fold->last, position);
    if (fold->last == 0)
        memmove(out, right, bytes);
    for (int local = fold->last - 1; local >= 0; local--, right = out)
        msv_reducer_apply(fold->reducer, out, input(stream, fold, local, position), right,
                          bytes / stream->unit);
}

static void publish(char *shared, const char *from, size_t bytes) {
    const msv_region source = msv_region_of(from, bytes, MSV_BYTE_TYPE);
    msv_region_publish(&source, 0, shared, bytes);
}

static void write_input(msv_stream *stream, const msv_fold *fold, size_t bytes, bool leaves_gap) {
    char *place = msv_stream_reserve(stream, &bytes);
    if (!place)
        return;
    if (!leaves_gap)
        publish(place, fold->in + stream->written, bytes);
    msv_stream_commit(stream, bytes);
}

/* Whether combining straight into `out` would overwrite this rank's input before it is read. */
static bool clobbers_input(const msv_stream *stream, const msv_fold *fold, const char *out, const char *in,
                           size_t bytes) {
    if ((uintptr_t)out + bytes <= (uintptr_t)in || (uintptr_t)in + bytes <= (uintptr_t)out)
        return false;
    return out != in || !fold->reducer->kernel || stream->group->me < fold->last - 1;
}

static void combine_alone(msv_stream *stream, const msv_fold *fold) {
    const size_t position = stream->taken;
    size_t bytes = ready_bytes(stream, fold, position, msv_min_size(fold->high - position, stream->piece));
    if (bytes == 0)
        return;
    char *out = fold->out + (position - fold->low);
    if (clobbers_input(stream, fold, out, fold->in + position, bytes)) {
        _Alignas(MSV_LINE) char aside[ASIDE_BYTES];
        bytes = msv_min_size(bytes, sizeof aside / stream->unit * stream->unit);
        combine(stream, fold, aside, position, bytes);
        memcpy(out, aside, bytes);
    } else {
        combine(stream, fold, out, position, bytes);
    }
    stream->taken += bytes;
}

static void step_alone(msv_stream *stream, const msv_fold *fold) {
    const size_t position = stream->written;
    const bool is_unread = fold->alone && position >= fold->low && position < fold->high;
    if (is_unread && fold->high == stream->length)
        stream->written = stream->length;
    else if (is_unread)
        write_input(stream, fold, fold->high - position, true);
    else if (position < stream->length)
        write_input(stream, fold,
                    (fold->alone && position < fold->low ? fold->low : stream->length) - position, false);
    if (stream->taken < fold->high)
        combine_alone(stream, fold);
}

bool msv_stream_fold(msv_stream *stream, const msv_fold *fold) {
    if (shares_work(stream, fold))
        return msv_lockstep_turn(stream, fold, NULL);
    stream->taken = msv_max_size(stream->taken, fold->low);
    step_alone(stream, fold);
    if (stream->taken >= fold->high)
        stream->taken = stream->length;
    msv_stream_consume(stream, stream->taken);
    return stream->written == stream->length && stream->consumed == stream->length && msv_stream_end(stream);
}
