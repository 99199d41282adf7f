/* Preloaded into MPICH jobs that use TCP. MPICH 4.0 often hangs in MPI_Finalize there, with or without
 * Missive: one rank closes a connection, and waits for an answer from another that has stopped polling. The
 * connections go with the process anyway. */
#include <stddef.h>

void *ucp_disconnect_nb(void *endpoint);

void *ucp_disconnect_nb(void *endpoint) {
    (void)endpoint;
    return NULL;
}
