/* What the collectives share. `ending` is where a non-blocking one puts its request. */
#ifndef MSV_DROPIN_CALLS_COLLECTIVE_H
#define MSV_DROPIN_CALLS_COLLECTIVE_H

#include "dropin/frame/token.h"
#include "ops/coll/steps.h"

typedef struct msv_ending {
    bool starts;
    MPI_Request *request;
} msv_ending;

/* Defines both forms of a collective whose parameters end with its communicator. The last argument is an
 * expression as for MSV_ENTRY, which may use `ending`. */
#define MSV_UNWRAP(...) __VA_ARGS__
#define MSV_COLLECTIVE(blocking, started, parameters, arguments, ...)                                   \
    MSV_ENTRY(blocking, parameters, arguments, __extension__({                                          \
                  const msv_ending ending = {false, NULL};                                              \
                  __VA_ARGS__;                                                                          \
              }))                                                                                       \
    MSV_ENTRY(started, (MSV_UNWRAP parameters, MPI_Request * request), (MSV_UNWRAP arguments, request), \
              __extension__({                                                                           \
                  const msv_ending ending = {true, request};                                            \
                  __VA_ARGS__;                                                                          \
              }))

/* Expands X(the two names, the type of counts, that of displacements, ...) for each width. */
#if MPI_VERSION >= 4
#define MSV_EACH_FORM(X, blocking, started, ...) \
    X(blocking, started, int, int, __VA_ARGS__) X(blocking##_c, started##_c, MPI_Count, MPI_Aint, __VA_ARGS__)
#else
#define MSV_EACH_FORM(X, blocking, started, ...) X(blocking, started, int, int, __VA_ARGS__)
#endif

/* One side of a v-form or a w-form. */
typedef struct msv_mpi_blocks {
    const void *base;
    msv_numbers counts, displs;
    MPI_Datatype type;
    const MPI_Datatype *types; /* of a w-form, whose displacements are in bytes */
    bool has_types;
} msv_mpi_blocks;

#define MSV_V_SIDE(base, counts, displs, type) \
    ((msv_mpi_blocks){base, MSV_NUMBERS(counts), MSV_NUMBERS(displs), type, NULL, false})
#define MSV_W_SIDE(base, counts, displs, types) \
    ((msv_mpi_blocks){base, MSV_NUMBERS(counts), MSV_NUMBERS(displs), MPI_DATATYPE_NULL, types, true})

bool msv_mpi_check_blocks(msv_mpi_call *call, const msv_mpi_blocks *side);
/* Describes one block, for as long as the operation lasts. */
bool msv_mpi_describe_block(msv_mpi_call *call, msv_use use, const msv_mpi_blocks *side, int index,
                            msv_buffer *buffer);

MSV_INLINE bool msv_mpi_check_collective(msv_mpi_call *call, msv_operation operation, int root,
                                         msv_ending ending) {
    return (!ending.starts || msv_mpi_check_request(call, ending.request)) &&
           (!msv_is_rooted(operation) || MSV_LIKELY((unsigned)root < (unsigned)call->comm->size) ||
            msv_mpi_fail(call, MPI_ERR_ROOT, "root %d is out of range: \"%s\" has %d ranks", root,
                         call->comm->name, call->comm->size));
}

/* For a call whose two buffers are the same: the error if this MPI would raise it, and otherwise a warning.
 */
MSV_COLD bool msv_mpi_allow_alias(msv_mpi_call *call);

/* Checks that this rank's block is not the run of bytes at `offset` in the other side. */
MSV_INLINE bool msv_mpi_check_apart(msv_mpi_call *call, const msv_buffer *own, const msv_buffer *whole,
                                    size_t offset) {
    return MSV_LIKELY((uintptr_t)own->data != (uintptr_t)whole->data + offset) || own->count == 0 ||
           own->layout || whole->layout || msv_mpi_allow_alias(call);
}

/* Both MPIs return from an empty broadcast or reduction at once, so programs get away with making one on some
 * ranks only. */
MSV_INLINE bool msv_mpi_skips(const msv_mpi_call *call, size_t bytes, msv_ending ending) {
    return MSV_UNLIKELY(bytes == 0) && !ending.starts && !call->comm->settings.check;
}

/* Hands the program a token for the request, and leaves. */
MSV_INLINE int msv_mpi_leave_started(msv_mpi_call *call, msv_request *request, size_t expected,
                                     MPI_Request *handle) {
    msv_token *token = msv_token_take(call);
    msv_token_load(token, call, request, expected, true);
    *handle = token->handle;
    return call->error;
}

/* Runs or starts it, and leaves. `expected` is what this rank should get from a root, or 0. */
MSV_INLINE int msv_mpi_collect(msv_mpi_call *call, const msv_coll_args *args, size_t expected,
                               msv_ending ending) {
    if (ending.starts) {
        const msv_algorithm *algorithm = args->operation == MSV_REDUCE_SCATTERV
                                             ? &msv_scattered_reduction_algorithm
                                         : args->op ? &msv_reduction_algorithm
                                                    : &msv_move_algorithm;
        return msv_mpi_leave_started(
            call, msv_coll_start(call->comm, call->name, msv_mpi_site(call), algorithm, args), expected,
            ending.request);
    }
    msv_call inside;
    if (!msv_call_enter(&inside, call->comm, call->name, msv_mpi_site(call)))
        return msv_mpi_leave(call);
    const size_t arrived =
        (args->operation >= MSV_REDUCE ? msv_reduce_call : msv_move_call)(&inside, args).bytes;
    if (MSV_UNLIKELY(arrived < expected) && !inside.error)
        msv_warn_of_shortfall(&inside, arrived, expected);
    msv_call_release(&inside, arrived);
    const int error = msv_mpi_leave(call);
    return MSV_UNLIKELY(inside.error) ? msv_mpi_raise(call->served, call->comm, MPI_ERR_TRUNCATE) : error;
}

#endif
