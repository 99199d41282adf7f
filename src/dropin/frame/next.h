/* The MPI library that lies under the drop-in. */
#ifndef MSV_DROPIN_FRAME_NEXT_H
#define MSV_DROPIN_FRAME_NEXT_H

#include "base/compiler.h"

#include <mpi.h>
#include <stdatomic.h>

/* Open MPI 5 has some calls of MPI 4, but not its large counts. */
#if MPI_VERSION >= 4 || (defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5)
#define MSV_HAS_MPI_4_CALLS 1
#else
#define MSV_HAS_MPI_4_CALLS 0
#endif
#define MSV_HAS_MPI_4_1_CALLS (MPI_VERSION * 10 + MPI_SUBVERSION >= 41)

typedef void msv_function(void);

/* Ends the process if MPI has no such function. */
msv_function *msv_next_find(const char *name);

/* MPI's own function of a name that the drop-in defines too: MSV_NEXT(Send)(...). Each use looks it up when
 * it first runs, since another library's constructor may call before any of this one's has. */
#define MSV_NEXT(name)                                                                                   \
    (__extension__({                                                                                     \
        static msv_function *_Atomic known_;                                                             \
        msv_function *found_ = atomic_load_explicit(&known_, memory_order_relaxed);                      \
        if (MSV_UNLIKELY(!found_))                                                                       \
            atomic_store_explicit(&known_, found_ = msv_next_find("PMPI_" #name), memory_order_relaxed); \
        (__typeof__(PMPI_##name) *)found_;                                                               \
    }))

/* Ends the process with a message if it holds another MPI than the drop-in was built for. */
void msv_next_check(void);

/* Why no call may be served in this process, or NULL. MPI must be running. */
const char *msv_next_obstacle(void);

#endif
