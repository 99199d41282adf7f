/* MISSIVE_CHECK: catching a buffer that the program changes while it is on active. A checksum is a digest of
 * the buffer, which holds for as long as Missive and MPI are known to leave that buffer alone. Each is taken
 * once and checked once, so the cost is two passes over the data. A checksum for which there is no memory is
 * left out.
 */
#ifndef MSV_OPS_CHECK_CHECKSUM_H
#define MSV_OPS_CHECK_CHECKSUM_H

#include "ops/p2p/transfer.h"

/* For a buffer that nothing writes until the active is closed. `what` names it in the error. */
void msv_checksum_steady(msv_active_op *active, const char *what, const msv_region *region);
/* For the destination of a receive that this call has started. */
void msv_checksum_receive(msv_active_op *active, const msv_transfer *receive);
/* For a message or a collective that is about to start. A buffer that this rank does not use is NULL. */
void msv_checksum_request(msv_request *request, const msv_buffer *source, const msv_buffer *destination);

/* Seals on destinations are taken as the starting call leaves, and checked before Missive may next write. */
void msv_checksums_on_leaving(msv_context *context);
void msv_checksums_on_entering(msv_context *context);
void msv_checksums_on_polling(msv_context *context);

#endif
