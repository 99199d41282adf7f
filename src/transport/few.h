/* A large reduction among two or three leaders, by a message between each pair. MPIs send up to half as much
 * again there, since they pair ranks up to a power of two, or pass the result on to its root. */
#ifndef MSV_TRANSPORT_FEW_H
#define MSV_TRANSPORT_FEW_H

#include "transport/net.h"

enum { MSV_FEW = 3 };

typedef struct msv_few {
    /* Set by the caller, and the rest to zeros. */
    const msv_net *net;
    const msv_reducer *reducer;
    const char *in;
    char *out; /* may be `in` */
    size_t count;
    int root;         /* -1 if all get the result */
    size_t max_piece; /* in bytes */
    char *room;       /* of msv_few_room() bytes */

    size_t done; /* elements */
    enum { MSV_FEW_IDLE, MSV_FEW_COLLECTING, MSV_FEW_SHARING } phase;
    msv_net_request sends[MSV_FEW], receives[MSV_FEW];
} msv_few;

size_t msv_few_room(const msv_few *few);
/* Advances as far as it can, and says whether the reduction is done. */
bool msv_few_step(msv_few *few);

#endif
