/* Large collectives among many ranks. Data passes through the staging areas in segments, and in each turn a
 * rank writes one segment, combines its share of the one before, and copies the results of the one before
 * that. So it handles each byte three times, however many ranks there are. One barrier ends each turn.
 *
 * A total is combined from the last rank down, as ranks that work alone do it. A
 * scan is combined in place, in each rank's staging area. */
#include "transport/node/stream.h"

enum {
    STAGES = 3,
    SEGMENT = MSV_STAGING_BYTES / STAGES / 4096 * 4096,
    MIN_SLICE = 256,
    RUN = 8192, /* combined at a time, so that it stays in the L1 cache */
    FETCHED = 2048
};

/* ---- A combining-tree barrier. The last rank to arrive at a counter goes on to the next level, and the
 * last of all releases each run of `fan_in` ranks. It also tells whether any rank lacks a large area. ---- */

enum { LACKING = 1 << 16 };

static void arrive(msv_node_group *group, bool lacks) {
    const int fan = group->fan_in;
    group->barriers++;
    for (int stride = 1; stride < group->size; stride *= fan) {
        const int first = group->me - group->me % (stride * fan);
        const int branches = (group->size - first + stride - 1) / stride;
        if (branches == 1)
            continue;
        /* No other level starts its second branch at that rank. */
        _Atomic uint32_t *counter = &group->locals[first + stride].slot->cursors.arrivals;
        const uint32_t own = lacks ? LACKING + 1 : 1;
        const uint32_t all = atomic_fetch_add_explicit(counter, own, memory_order_acq_rel) + own;
        if ((int)(all % LACKING) < (branches < fan ? branches : fan))
            return;
        atomic_store_explicit(counter, 0, memory_order_relaxed);
        lacks = all >= LACKING;
    }
    for (int first = 0; first < group->size; first += fan)
        atomic_store_explicit(&group->locals[first].slot->cursors.released, group->barriers << 1 | lacks,
                              memory_order_release);
}

static bool is_released(const msv_node_group *group, bool *some_lack) {
    const msv_slot *slot = group->locals[group->me - group->me % group->fan_in].slot;
    const uint32_t word = atomic_load_explicit(&slot->cursors.released, memory_order_acquire);
    *some_lack = word & 1;
    return (word & ~1U) == group->barriers << 1;
}

/* ---- Segments ---- */

static char *segment_at(const msv_stream *stream, const msv_stream_segment *segment, int local) {
    const msv_local_rank *peer = &stream->group->locals[local];
    return segment->is_narrow ? peer->slot->spare_staging
                              : (char *)peer->arena + peer->slot->cursors.staging + segment->offset;
}

/* Slices are too short for the processor to fetch ahead by itself. */
static void fetch(const char *start, size_t bytes) {
    for (size_t offset = 0; offset < msv_min_size(bytes, FETCHED); offset += MSV_LINE)
        __builtin_prefetch(start + offset);
}

/* Each rank combines one share of a segment. That is one slice, unless a setting cuts it further. */
static void cut_up(const msv_stream *stream, const msv_fold *fold, msv_stream_segment *segment) {
    const size_t ranks = (size_t)stream->group->size;
    const size_t for_each = (msv_max_size(fold->min_slices, 1) + ranks - 1) / ranks;
    const size_t even = (segment->bytes + ranks * for_each - 1) / (ranks * for_each);
    segment->slice = msv_round_up(msv_round_up(msv_max_size(even, MIN_SLICE), MSV_LINE), stream->unit);
    segment->share = segment->slice * for_each;
}

static size_t share_start(const msv_stream_segment *segment, int local) {
    return msv_min_size((size_t)local * segment->share, segment->bytes);
}

/* Then this rank's share need not be written first, nor be copied out. */
static bool combines_into_result(const msv_stream *stream, const msv_fold *fold) {
    return !fold->prefix && fold->low == 0 && fold->high == stream->length &&
           (uintptr_t)fold->out - (uintptr_t)fold->in >= stream->length &&
           (uintptr_t)fold->in - (uintptr_t)fold->out >= stream->length;
}

static const char *input_at(const msv_stream *stream, const msv_fold *fold, int local, size_t offset) {
    return local == stream->group->me ? fold->in + stream->combining.position + offset
                                      : segment_at(stream, &stream->combining, local) + offset;
}

static void total_run(const msv_stream *stream, const msv_fold *fold, char *out, size_t offset,
                      size_t bytes) {
    const msv_node_group *group = stream->group;
    const char *right = input_at(stream, fold, group->size - 1, offset);
    for (int local = group->size - 2; local >= 0; local--, right = out) {
        if (local)
            fetch(input_at(stream, fold, local - 1, offset), bytes);
        msv_reducer_apply(fold->reducer, out, input_at(stream, fold, local, offset), right,
                          bytes / stream->unit);
    }
}

static void scan_run(const msv_stream *stream, const msv_fold *fold, size_t offset, size_t bytes) {
    const char *left = segment_at(stream, &stream->combining, 0) + offset;
    for (int local = 1; local < stream->group->size; local++) {
        if (local + 1 < stream->group->size)
            fetch(segment_at(stream, &stream->combining, local + 1) + offset, bytes);
        char *right = segment_at(stream, &stream->combining, local) + offset;
        msv_reducer_apply(fold->reducer, right, left, right, bytes / stream->unit);
        left = right;
    }
}

static void combine_share(const msv_stream *stream, const msv_fold *fold) {
    const msv_stream_segment *segment = &stream->combining;
    const int me = stream->group->me;
    const size_t start = share_start(segment, me);
    const size_t end = share_start(segment, me + 1);
    if (start == end)
        return;
    const size_t run = msv_min_size(segment->slice, RUN / stream->unit * stream->unit);
    char *shared = segment_at(stream, segment, me);
    char *out = combines_into_result(stream, fold) ? fold->out + segment->position : shared;
    for (size_t offset = start; offset < end; offset += run)
        if (fold->prefix)
            scan_run(stream, fold, offset, msv_min_size(run, end - offset));
        else
            total_run(stream, fold, out + offset, offset, msv_min_size(run, end - offset));
    if (out != shared && !fold->alone)
        msv_region_publish(&(msv_region){.base = out}, start, shared + start, end - start);
}

static void copy_results(const msv_stream *stream, const msv_fold *fold) {
    const msv_stream_segment *segment = &stream->copying;
    if (fold->high <= segment->position || fold->low >= segment->position + segment->bytes ||
        fold->low == fold->high || !segment->bytes)
        return;
    const size_t low = msv_max_size(fold->low, segment->position) - segment->position;
    const size_t high = msv_min_size(fold->high - segment->position, segment->bytes);
    char *out = fold->out + (segment->position + low - fold->low);
    if (fold->prefix) {
        memcpy(out, segment_at(stream, segment, fold->last) + low, high - low);
        return;
    }
    const int skipped = combines_into_result(stream, fold) ? stream->group->me : -1;
    for (int owner = (int)(low / segment->share); share_start(segment, owner) < high; owner++) {
        const size_t end = msv_min_size(share_start(segment, owner + 1), high);
        if (end < high)
            fetch(segment_at(stream, segment, owner + 1) + end, msv_min_size(segment->slice, high - end));
        const char *results = segment_at(stream, segment, owner);
        for (size_t offset = msv_max_size(share_start(segment, owner), low); owner != skipped && offset < end;
             offset += segment->slice)
            memcpy(out + (offset - low), results + offset, msv_min_size(segment->slice, end - offset));
    }
}

/* Each rank starts with a different one, so that they do not all pull from one cache. */
static void copy_blocks(const msv_stream *stream, const msv_spread *spread) {
    const msv_stream_segment *segment = &stream->copying;
    const int locals = spread->last - spread->first + 1;
    const size_t low = msv_max_size(spread->skipped, segment->position);
    for (int step = 0; spread->target && step < locals; step++) {
        const int local = spread->first + (stream->group->me + step) % locals;
        const size_t high =
            msv_min_size(msv_block_bytes(spread->blocks, local), segment->position + segment->bytes);
        if (local != stream->group->me && low < high)
            msv_region_write(spread->target, msv_block_start(spread->blocks, local) + low - spread->skipped,
                             segment_at(stream, segment, local) + (low - segment->position), high - low);
    }
}

/* ---- Turns ---- */

/* The first segment is written in the hope that all ranks have a large area. While some lack one, segments
 * go through the slots' small areas, one at a time. */
static void begin_turn(msv_stream *stream, bool some_lack, bool combines) {
    if (some_lack && stream->writing.bytes && !stream->writing.is_narrow) {
        stream->written = stream->writing.position;
        stream->writing.bytes = 0;
    }
    stream->copying = combines ? stream->combining : stream->writing;
    if (combines)
        stream->combining = stream->writing;
    const bool is_empty = !stream->combining.bytes && !stream->copying.bytes;
    const size_t room = !some_lack ? SEGMENT : is_empty ? MSV_SPARE_STAGING : 0;
    stream->writing = (msv_stream_segment){
        .position = stream->written,
        .bytes = msv_min_size(stream->length - stream->written, room - room % stream->unit),
        .offset = (uint32_t)(stream->turns++ % STAGES * SEGMENT),
        .is_narrow = some_lack};
    stream->written += stream->writing.bytes;
}

static void write_range(const msv_stream *stream, const msv_region *source, size_t start, size_t end) {
    const msv_stream_segment *segment = &stream->writing;
    if (start < end)
        msv_region_publish(source, segment->position + start,
                           segment_at(stream, segment, stream->group->me) + start, end - start);
}

static void write_segment(const msv_stream *stream, const msv_region *source, bool skips_share) {
    const msv_stream_segment *segment = &stream->writing;
    if (segment->position >= source->bytes || (!segment->is_narrow && !stream->area))
        return;
    const size_t bytes = msv_min_size(segment->bytes, source->bytes - segment->position);
    write_range(stream, source, 0, skips_share ? share_start(segment, stream->group->me) : bytes);
    write_range(stream, source, skips_share ? share_start(segment, stream->group->me + 1) : bytes, bytes);
}

static void copy_own(const msv_stream *stream, const msv_spread *spread) {
    const size_t position = stream->writing.position;
    if (spread->source && spread->copies_own && position < spread->source->bytes)
        msv_region_copy(spread->target, msv_block_start(spread->blocks, stream->group->me) + position,
                        spread->source, position,
                        msv_min_size(stream->writing.bytes, spread->source->bytes - position));
}

bool msv_lockstep_turn(msv_stream *stream, const msv_fold *fold, const msv_spread *spread) {
    const msv_region source = fold             ? msv_region_of(fold->in, stream->length, MSV_BYTE_TYPE)
                              : spread->source ? *spread->source
                                               : msv_no_region();
    bool some_lack = false;
    if (stream->turns && !is_released(stream->group, &some_lack))
        return false;
    if (stream->taken == stream->length)
        return msv_stream_end(stream);
    if (source.bytes && !stream->area && !msv_stream_seek_area(stream))
        return false;
    begin_turn(stream, some_lack, fold);
    if (fold) {
        cut_up(stream, fold, &stream->writing);
        combine_share(stream, fold);
        copy_results(stream, fold);
    } else {
        copy_blocks(stream, spread);
        copy_own(stream, spread);
    }
    write_segment(stream, &source, fold && combines_into_result(stream, fold));
    stream->taken += stream->copying.bytes;
    const bool is_done = stream->taken == stream->length;
    if (is_done)
        msv_stream_consume(stream, stream->length);
    if (is_done && !stream->lingers)
        return msv_stream_end(stream);
    /* This barrier shows that all have read, without a look at each. */
    stream->lingers &= !is_done;
    arrive(stream->group, source.bytes && !stream->area);
    return false;
}
