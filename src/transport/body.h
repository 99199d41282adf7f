/* A long message's data between nodes. It goes straight from the program's memory when that is contiguous or
 * long, even runs, and otherwise through staging, in pieces, so that packing overlaps the transfer. Sends are
 * synchronous: once one is done, its tag is free. */
#ifndef MSV_TRANSPORT_BODY_H
#define MSV_TRANSPORT_BODY_H

#include "data/layout/region.h"
#include "transport/net.h"

enum { MSV_BODY_PIPELINE = 3, MSV_BODY_WINDOW = 8, MSV_BODY_STAGED_PIECE = 128 * 1024 };

/* What the two ends agree on. */
typedef struct msv_body_terms {
    int32_t tag;
    uint32_t piece;
} msv_body_terms;

typedef struct msv_body {
    const msv_region *region; /* NULL to drop what comes */
    size_t offset, bytes;     /* within the region */
    msv_body_terms terms;
    size_t window; /* pieces under way at once */
    char *staging; /* msv_body_staging() bytes, which the caller provides */
    size_t started, finished;
    msv_net_request requests[MSV_BODY_WINDOW];
} msv_body;

/* The sender's choice, of at most `max_piece`. With `at_once`, a window holds all pieces. */
size_t msv_body_piece(const msv_region *region, size_t bytes, size_t max_piece, bool at_once);
/* 0 if the body needs none. */
size_t msv_body_staging(const msv_body *body);

/* Each advances as far as it can, and says whether the body has moved whole. */
bool msv_body_send(msv_body *body, const msv_net *net, int peer);
bool msv_body_receive(msv_body *body, const msv_net *net, int peer);
/* Only gives MPI the receives that the window allows. */
void msv_body_post(msv_body *body, const msv_net *net, int peer);

#endif
