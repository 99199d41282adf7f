/* Between nodes, handshake data that is not combined travels as a list of frames. Each names the rank that
 * it comes from and the rank that it is for, so that it takes only the hops between the two. */
#ifndef MSV_TRANSPORT_FRAME_H
#define MSV_TRANSPORT_FRAME_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

enum { MSV_FRAME_BITS = 24, MSV_FRAME_TO_ALL = (1 << MSV_FRAME_BITS) - 1, MSV_FRAME_MAX = (1 << 15) - 1 };

/* Each has a rank in its low bits. Above those lie the size, and whether a word of padding follows. */
typedef struct msv_frame {
    _Alignas(8) uint32_t from;
    uint32_t to;
} msv_frame;

static inline int msv_frame_source(const msv_frame *frame) {
    return (int)(frame->from & MSV_FRAME_TO_ALL);
}

static inline int msv_frame_destination(const msv_frame *frame) {
    return (int)(frame->to & MSV_FRAME_TO_ALL);
}

static inline size_t msv_frame_bytes(const msv_frame *frame) {
    return frame->from >> MSV_FRAME_BITS | (frame->to >> MSV_FRAME_BITS & 0x7f) << 8;
}

static inline const char *msv_frame_data(const msv_frame *frame) {
    return (const char *)(frame + 1 + (frame->to >> 31));
}

/* With its head, if it is not padded. */
static inline size_t msv_frame_size(size_t bytes) {
    return sizeof(msv_frame) + msv_round_up(bytes, sizeof(msv_frame));
}

static inline size_t msv_frame_extent(const msv_frame *frame) {
    return msv_frame_size(msv_frame_bytes(frame)) + (frame->to >> 31) * sizeof *frame;
}

static inline const msv_frame *msv_frame_at(const char *list, size_t offset) {
    return (const msv_frame *)(const void *)(list + offset);
}

/* Writes a head at `*end`, and moves that past the frame. Gives the place of its data. */
static inline char *msv_frame_add(char **end, int source, int destination, size_t bytes, bool is_padded) {
    MSV_ASSERT(bytes <= MSV_FRAME_MAX);
    msv_frame *frame = (msv_frame *)(void *)*end;
    frame->from = (uint32_t)source | (uint32_t)bytes << MSV_FRAME_BITS;
    frame->to = (uint32_t)destination | (uint32_t)(bytes >> 8 | (size_t)is_padded << 7) << MSV_FRAME_BITS;
    *end += msv_frame_extent(frame);
    return (char *)(frame + 1 + is_padded);
}

#endif
