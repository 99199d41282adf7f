/* Finishing served requests. */
#ifndef MSV_DROPIN_CALLS_WAITS_H
#define MSV_DROPIN_CALLS_WAITS_H

#include "dropin/frame/token.h"

/* MPI_Wait for an active token. */
int msv_mpi_wait(msv_mpi_call *call, msv_token *token, MPI_Request *handle, MPI_Status *status);

/* The token of a handle that the program holds, or NULL for one of MPI's own. A handle whose request is long
 * finished becomes MPI_REQUEST_NULL, with a warning. */
msv_token *msv_mpi_token_of(const msv_mpi_call *call, MPI_Request *handle);

#endif
