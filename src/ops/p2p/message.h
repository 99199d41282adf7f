/* The requests of the public calls on messages. */
#ifndef MSV_OPS_P2P_MESSAGE_H
#define MSV_OPS_P2P_MESSAGE_H

#include "ops/p2p/transfer.h"

typedef struct msv_message {
    msv_request request;
    bool sends, receives, cancelled;
    void *copy; /* of a source that the receive may overwrite */
    msv_transfer send, receive;
} msv_message;

/* A blocking probe. */
typedef struct msv_probe_request {
    msv_request request;
    int peer, tag;
    msv_status status;
} msv_probe_request;

extern const msv_request_kind msv_message_kind, msv_probe_kind;

static inline msv_status msv_no_message(void) {
    return (msv_status){.source = MSV_NOBODY, .tag = MSV_ANY};
}

/* Cancels a receive if nothing has matched it. Raises the error and gives false for any other request. */
bool msv_message_cancel(msv_call *call, msv_request *request);

#endif
