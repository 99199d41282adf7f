/* The transfers of an exchange in which each buffer has its own type and layout. */
#ifndef MSV_PATTERN_EXCHANGE_TRAFFIC_H
#define MSV_PATTERN_EXCHANGE_TRAFFIC_H

#include "pattern/exchange/peers.h"

typedef struct msv_traffic {
    msv_transfer *sends, *receives;
    size_t send_count, receive_count;
    msv_request sending, receiving;
} msv_traffic;

/* Given the two counts, resolves the buffers into transfers that are not yet started. Copies each source that
 * a destination may overwrite, and refuses contiguous destinations that overlap. */
bool msv_traffic_prepare(msv_workspace *work, const msv_buffer *send, const msv_buffer *recv,
                         msv_traffic *all);

/* The sum of what has arrived. */
msv_status msv_traffic_status(const msv_traffic *all);

#endif
