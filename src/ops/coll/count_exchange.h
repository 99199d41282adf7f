/* The step that opens msv_exchange: each rank learns what every other has for it. */
#ifndef MSV_OPS_COLL_COUNT_EXCHANGE_H
#define MSV_OPS_COLL_COUNT_EXCHANGE_H

#include "ops/call/workspace.h"
#include "ops/p2p/transfer.h"

typedef struct msv_offer {
    size_t bytes;
    const char *data;   /* NULL unless the step has brought it; it lasts until the next collective step */
    msv_type_code type; /* of that data */
} msv_offer;

/* A collective step, to be made even after an error of the call's, when it ignores `sends`. There is a send
 * and an offer for each rank. It empties the region of each send that it has carried. Gives NULL on failure.
 */
const msv_offer *msv_offers_swap(msv_workspace *work, msv_transfer *sends);

#endif
