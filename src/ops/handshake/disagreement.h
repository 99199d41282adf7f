#ifndef MSV_OPS_HANDSHAKE_DISAGREEMENT_H
#define MSV_OPS_HANDSHAKE_DISAGREEMENT_H

#include "ops/handshake/handshake.h"

/* Called whenever a handshake that was not clean has been heard to its end. Gives true once the ranks have
 * told each other what went wrong, the error is raised and the call is abandoned. */
bool msv_disagreement_step(msv_call *call, msv_handshake *handshake, const msv_signature *own);

#endif
