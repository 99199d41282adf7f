/* What transports carry between two processes, in order. */
#ifndef MSV_TRANSPORT_PACKET_H
#define MSV_TRANSPORT_PACKET_H

#include "base/compiler.h"
#include "data/type.h"

typedef enum msv_packet_kind {
    MSV_PACKET_MESSAGE, /* an envelope, with the first piece of the eager part */
    MSV_PACKET_MORE,    /* the next piece of the eager part */
    MSV_PACKET_CTS,     /* message number `site` is matched: send the rest, in pieces of `total` */
    MSV_PACKET_BODY,    /* the next piece of the message with the oldest CTS */
    MSV_PACKET_CREDIT,  /* `total` bytes of eager data no longer take up the receiver's memory */
    MSV_PACKET_FILE     /* the name of source file number `site` */
} msv_packet_kind;

enum {
    MSV_PACKET_KIND = 0x0f,
    MSV_PACKET_EAGER = 0x10, /* the message's start follows at once */
    MSV_PACKET_NEEDS_CTS = 0x20,
    MSV_PACKET_PACKED = 0x40, /* the sender packs it */
    MSV_PACKET_DROP = 0x80    /* the receiver wants no more of it; on an envelope, the sender failed */
};

typedef struct msv_packet {
    uint8_t kind;    /* with the flags above */
    uint8_t slot;    /* names the communicator to a receiver on the node */
    uint16_t length; /* of this packet's payload */
    uint32_t site;
    int32_t source;
    int32_t tag;
    uint32_t total_low, total_high; /* in halves, so that a ring's sequence number fits in 32 bytes too */
    msv_type_code type;
} msv_packet;

static inline size_t msv_packet_total(const msv_packet *packet) {
    return (size_t)((uint64_t)packet->total_high << 32 | packet->total_low);
}

static inline void msv_packet_set_total(msv_packet *packet, uint64_t total) {
    packet->total_low = (uint32_t)total;
    packet->total_high = (uint32_t)(total >> 32);
}

MSV_INLINE msv_packet msv_packet_copy(const msv_packet *from) {
    return (msv_packet){from->kind, from->slot,      from->length,     from->site, from->source,
                        from->tag,  from->total_low, from->total_high, from->type};
}

#endif
