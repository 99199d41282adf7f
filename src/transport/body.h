/* A matched message's data between nodes: straight from the program's memory when it is contiguous or long,
 * even runs, and otherwise through a few staging pieces, so that packing overlaps the transfer. */
#ifndef MSV_TRANSPORT_BODY_H
#define MSV_TRANSPORT_BODY_H

#include "data/layout/region.h"
#include "transport/net.h"

enum { MSV_BODY_WINDOW = 3, MSV_BODY_STAGED_PIECE = 128 * 1024 };

typedef struct msv_body {
    const msv_region *region;
    size_t offset, bytes;     /* within the region */
    size_t piece;             /* the same at both ends */
    char *staging;            /* msv_body_staging(bytes) of it, if the region has a layout */
    size_t started, finished; /* pieces */
    msv_net_request requests[MSV_BODY_WINDOW];
} msv_body;

static inline size_t msv_body_staging(size_t bytes) {
    return msv_min_size(bytes, (size_t)MSV_BODY_WINDOW * MSV_BODY_STAGED_PIECE);
}

/* Whether `bytes` of a region need staging, even where a piece may be `piece` long. */
bool msv_body_is_staged(const msv_region *region, size_t bytes, size_t piece);

/* Each advances as far as it can, and says whether the body has moved whole. */
bool msv_body_send(msv_body *body, const msv_net *net, int peer);
bool msv_body_receive(msv_body *body, const msv_net *net, int peer);

#endif
