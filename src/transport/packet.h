/* What transports carry between two processes, in order. */
#ifndef MSV_TRANSPORT_PACKET_H
#define MSV_TRANSPORT_PACKET_H

#include "base/compiler.h"
#include "data/type.h"

typedef enum msv_packet_kind {
    MSV_PACKET_MESSAGE, /* an envelope, with the first piece of the eager part */
    MSV_PACKET_MORE,    /* the next piece of the eager part */
    MSV_PACKET_CTS,     /* message number `site` is matched: send the rest */
    MSV_PACKET_BODY,    /* the next piece of the message with the oldest CTS */
    MSV_PACKET_CREDIT,  /* `site` bytes of eager data, in all, no longer take up the receiver's memory */
    MSV_PACKET_FILE,    /* the name of source file number `site` */
    MSV_PACKET_MOVE,    /* a ring goes on with `tag` headers, at offset `site` of the arena */
    MSV_PACKET_INQUIRY, /* say so when you close the communicator */
    MSV_PACKET_CLOSING  /* it closes in collective number `total`, by the call that the payload describes */
} msv_packet_kind;

enum {
    MSV_PACKET_KIND = 0x0f,
    MSV_PACKET_EAGER = 0x10, /* the message's start follows at once, and is charged to the link's credit */
    MSV_PACKET_NEEDS_CTS = 0x20,
    MSV_PACKET_BY_MPI = 0x40, /* the data is with MPI, on the msv_body_terms in the payload */
    MSV_PACKET_DROP = 0x80    /* the receiver wants no more of it; on an empty envelope, the sender failed */
};

/* It leaves room for a ring's sequence number in 32 bytes. */
typedef struct msv_packet {
    uint16_t slot;   /* names the communicator to a receiver on the node */
    uint16_t length; /* of this packet's payload */
    uint32_t site;
    int32_t source;
    int32_t tag;
    msv_type_code type;
    uint32_t total_low;
    uint16_t total_high;
    uint16_t kind; /* with the flags above */
} msv_packet;

#define MSV_MAX_MESSAGE (((uint64_t)1 << 48) - 1)

static inline size_t msv_packet_total(const msv_packet *packet) {
    return (size_t)((uint64_t)packet->total_high << 32 | packet->total_low);
}

static inline void msv_packet_set_total(msv_packet *packet, uint64_t total) {
    packet->total_low = (uint32_t)total;
    packet->total_high = (uint16_t)(total >> 32);
}

MSV_INLINE msv_packet msv_packet_copy(const msv_packet *from) {
    return (msv_packet){from->slot, from->length,    from->site,       from->source, from->tag,
                        from->type, from->total_low, from->total_high, from->kind};
}

#endif
