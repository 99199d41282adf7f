/* MISSIVE_CHECK: catching a buffer that the program changes while an operation is active. A checksum holds
 * for as long as Missive and MPI are known to leave that buffer alone. Each is taken once and checked once,
 * so the cost is two passes over the data. One for which there is no memory is left out. */
#ifndef MSV_OPS_CHECK_CHECKSUM_H
#define MSV_OPS_CHECK_CHECKSUM_H

#include "ops/call/operand.h"

/* When a destination may next be written. */
typedef enum msv_next_write {
    MSV_WRITE_NEVER,
    MSV_WRITE_ON_MATCH, /* not before a poll matches it */
    MSV_WRITE_ON_EVENT, /* not before anything advances */
    MSV_WRITE_ANY_TIME  /* its data may be with MPI */
} msv_next_write;

typedef struct msv_writer {
    msv_next_write (*next_write)(const void *owner);
    const void *owner;
} msv_writer;

/* For a buffer that nothing writes while the operation is active. `what` names it in the error. */
void msv_checksum_steady(msv_active_op *active, const char *what, const msv_region *region);
/* For one that `writer` will write. */
void msv_checksum_until_written(msv_active_op *active, const char *what, const msv_region *region,
                                msv_writer writer);
/* For a message or a collective that is about to start. A buffer that this rank does not use is NULL. */
void msv_checksum_buffers(msv_active_op *active, const msv_buffer *source, const msv_buffer *destination,
                          msv_writer writer);
/* Checks and frees them all. */
void msv_checksums_remove(msv_active_op *active);

/* Those of destinations are taken as the starting call leaves, and checked before Missive may next write. */
void msv_checksums_on_leaving(msv_context *context);
void msv_checksums_on_entering(msv_context *context);
void msv_checksums_on_polling(msv_context *context);

#endif
