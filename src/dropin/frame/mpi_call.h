/* One call of MPI's, from entry to return. A function that serves one is
 *
 *     if (!msv_mpi_enter(call, comm))
 *         return MSV_PASS_ON;
 *     if (... checks of its arguments ...)
 *         ... an operation of ops/ ...
 *     return msv_mpi_leave(call);
 *
 * Arguments are checked before any other rank hears of the call, so that an error is local, as in MPI. */
#ifndef MSV_DROPIN_FRAME_MPI_CALL_H
#define MSV_DROPIN_FRAME_MPI_CALL_H

#include "dropin/frame/served.h"
#include "dropin/frame/site.h"

/* In place of an error code: the call goes to MPI as it came. */
enum { MSV_PASS_ON = -1 };

/* What must last as long as an operation: a copy, a layout. Holds are released latest first. */
typedef struct msv_hold {
    struct msv_hold *next;
    void (*release)(struct msv_hold *hold); /* may be NULL */
} msv_hold;

typedef struct msv_mpi_call {
    const char *name;
    uintptr_t return_address;
    const char *stack;
    msv_served *served;
    msv_comm *comm;
    msv_hold *holds;
    int error; /* which has been raised */
} msv_mpi_call;

MSV_INLINE msv_site msv_mpi_site(const msv_mpi_call *call) {
    return msv_site_of(call->return_address, call->stack);
}

/* Around a call that is passed on while there is a profile. The second returns its argument. */
void msv_mpi_time_begin(const msv_mpi_call *call);
int msv_mpi_time_end(int result);

/* Defines MPI_name and PMPI_name. The last argument is an expression in the parameters and `call`. */
#define MSV_ENTRY(name, parameters, arguments, ...)                                                        \
    __attribute__((visibility("default"))) int PMPI_##name parameters {                                    \
        msv_mpi_call call = {                                                                              \
            "MPI_" #name, (uintptr_t)__builtin_return_address(0), __builtin_dwarf_cfa(), NULL, NULL, NULL, \
            MPI_SUCCESS};                                                                                  \
        const int result_ = (__VA_ARGS__);                                                                 \
        if (result_ != MSV_PASS_ON)                                                                        \
            return result_;                                                                                \
        const bool is_timed_ = MSV_UNLIKELY(msv_drop_in.profiles);                                         \
        if (is_timed_)                                                                                     \
            msv_mpi_time_begin(&call);                                                                     \
        const int passed_ = MSV_NEXT(name) arguments;                                                      \
        return is_timed_ ? msv_mpi_time_end(passed_) : passed_;                                            \
    }                                                                                                      \
    __attribute__((visibility("default"), alias("PMPI_" #name))) int MPI_##name parameters;

/* Expands X(name, the type of counts, that of displacements, ...) for each form that this MPI has. */
#if MPI_VERSION >= 4
#define MSV_EACH_WIDTH(X, name, ...) \
    X(name, int, int, __VA_ARGS__) X(name##_c, MPI_Count, MPI_Aint, __VA_ARGS__)
#else
#define MSV_EACH_WIDTH(X, name, ...) X(name, int, int, __VA_ARGS__)
#endif

/* ---- Errors. Each runs the communicator's error handler. One that ends the job is told the site first. ----
 */

/* Gives false. */
MSV_COLD bool msv_mpi_fail(msv_mpi_call *call, int error_class, const char *format, ...) MSV_PRINTF(3, 4);

/* Shows that it gives false, as for msv_call_fail. */
#define msv_mpi_fail(...) msv_call_failed(msv_mpi_fail(__VA_ARGS__))

/* For an error whose text `comm` holds. `code` is what the handler gets, and is returned. */
MSV_COLD int msv_mpi_raise(const msv_served *served, const msv_comm *comm, int code);

/* For a mistake that MPI lets pass: a warning, or under MISSIVE_CHECK the end of the job. */
MSV_COLD void msv_mpi_warn(msv_comm *comm, const char *name, msv_site site, msv_code code, const char *format,
                           ...) MSV_PRINTF(5, 6);

bool msv_mpi_errors_are_fatal(MPI_Comm comm);

/* Names the site of a call that MPI is about to refuse for its communicator, or for coming at this time. */
MSV_COLD void msv_mpi_check_unknown(const msv_mpi_call *call, MPI_Comm comm);

MSV_INLINE bool msv_mpi_check_pointer(msv_mpi_call *call, const char *what, const void *pointer) {
    return MSV_LIKELY(pointer) || msv_mpi_fail(call, MPI_ERR_ARG, "%s is NULL", what);
}

MSV_INLINE bool msv_mpi_check_request(msv_mpi_call *call, const MPI_Request *request) {
#ifdef OPEN_MPI
    const int error_class = MPI_ERR_REQUEST;
#else
    const int error_class = MPI_ERR_ARG;
#endif
    return MSV_LIKELY(request) || msv_mpi_fail(call, error_class, "the address of the request is NULL");
}

/* Where MPI_STATUS_IGNORE is NULL, so may a status be. */
MSV_INLINE bool msv_mpi_check_status(msv_mpi_call *call, const MPI_Status *status) {
    return status == MPI_STATUS_IGNORE || msv_mpi_check_pointer(call, "the status", status);
}

/* ---- Entering and leaving ---- */

MSV_INLINE bool msv_mpi_enter_as(msv_mpi_call *call, MPI_Comm comm, bool is_blocking_collective) {
    msv_served *served = call->served = msv_served_find(comm);
    if (MSV_UNLIKELY(!served)) {
        if (comm == MPI_COMM_NULL || !comm || comm == MPI_COMM_WORLD || comm == MPI_COMM_SELF)
            msv_mpi_check_unknown(call, comm);
        return false;
    }
    call->comm = atomic_load_explicit(&served->whole, memory_order_acquire);
    if (MSV_LIKELY(call->comm))
        return true;
    if (served->state != MSV_SERVED_SETTLED)
        call->comm = msv_served_settle(served, is_blocking_collective);
    else
        call->comm = served->spanning && is_blocking_collective ? served->spanning : served->whole;
    return call->comm;
}

/* Says whether the call is served. */
MSV_INLINE bool msv_mpi_enter(msv_mpi_call *call, MPI_Comm comm) {
    return msv_mpi_enter_as(call, comm, false);
}

/* Adds a hold of `bytes`, which open with an msv_hold. */
void *msv_hold_add(msv_mpi_call *call, size_t bytes, void (*release)(msv_hold *));
void msv_holds_release(msv_hold *holds);

MSV_INLINE int msv_mpi_leave(const msv_mpi_call *call) {
    if (MSV_UNLIKELY(call->holds))
        msv_holds_release(call->holds);
    return call->error;
}

/* Leaves MPI_ERROR as it is, which only calls that finish several requests may write. */
void msv_mpi_write_status(MPI_Status *to, const msv_status *status);

#endif
