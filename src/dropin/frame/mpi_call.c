#include "dropin/frame/mpi_call.h"

#include "ops/profile/profile.h"

#include <missive/mpi.h>

void msv_mpi_time_begin(const msv_mpi_call *call) {
    const msv_site site = msv_mpi_site(call);
    msv_context_lock(msv_drop_in.context);
    msv_profile_enter_passed_on(msv_drop_in.context, call->name, site);
    msv_context_unlock(msv_drop_in.context);
}

int msv_mpi_time_end(int result) {
    msv_context_lock(msv_drop_in.context);
    msv_profile_leave(msv_drop_in.context, 0);
    msv_context_unlock(msv_drop_in.context);
    return result;
}

/* ---- Errors ---- */

bool msv_mpi_errors_are_fatal(MPI_Comm comm) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(comm, &handler);
    bool is_fatal = handler == MPI_ERRORS_ARE_FATAL;
#ifdef MPI_ERRORS_ABORT
    is_fatal = is_fatal || handler == MPI_ERRORS_ABORT;
#endif
    MPI_Errhandler_free(&handler);
    return is_fatal;
}

/* The handler of a communicator that the program has freed can no longer be run. */
static int run_handler(const msv_served *served, int code, const char *text) {
    const bool is_freed = served->handle == MPI_COMM_NULL;
    if (is_freed ? !served->returned_errors : msv_mpi_errors_are_fatal(served->handle)) {
        msv_report(text);
        msv_end_job(code);
    }
    if (!is_freed)
        MPI_Comm_call_errhandler(served->handle, code);
    return code;
}

bool(msv_mpi_fail)(msv_mpi_call *call, int error_class, const char *format, ...) {
    msv_errors record = {.mode = MSV_ERRORS_RETURN};
    va_list values;
    va_start(values, format);
    msv_call_raise(&(msv_call){.comm = call->comm, .name = call->name, .site = msv_mpi_site(call)}, &record,
                   MSV_ERR_ARGUMENT, format, values);
    va_end(values);
    call->error = run_handler(call->served ? call->served : msv_drop_in.world, error_class, record.text);
    return false;
}

int msv_mpi_raise(const msv_served *served, const msv_comm *comm, int code) {
    char text[MSV_ERROR_TEXT];
    msv_context_lock(comm->context);
    memcpy(text, comm->errors.text, sizeof text);
    msv_context_unlock(comm->context);
    return run_handler(served, code, text);
}

void msv_mpi_warn(msv_comm *comm, const char *name, msv_site site, msv_code code, const char *format, ...) {
    const msv_call call = {.comm = comm, .name = name, .site = site};
    msv_errors record = {.mode = msv_comm_tolerates(comm) ? MSV_ERRORS_RETURN : MSV_ERRORS_ABORT};
    va_list values;
    va_start(values, format);
    msv_call_raise(&call, &record, code, format, values);
    va_end(values);
    msv_context_lock(comm->context);
    msv_call_warn(&call, code, record.text);
    msv_context_unlock(comm->context);
}

/* MPI raises these itself, on a communicator that depends on its version. */
void msv_mpi_check_unknown(const msv_mpi_call *call, MPI_Comm comm) {
    const bool is_null = comm == MPI_COMM_NULL || !comm;
    const char *cause = NULL;
    if (is_null && msv_drop_in.world && msv_mpi_errors_are_fatal(MPI_COMM_WORLD) &&
        msv_mpi_errors_are_fatal(MPI_COMM_SELF))
        cause = comm ? "the communicator is MPI_COMM_NULL" : "the communicator is NULL";
    else if (!is_null && msv_net_state() != MSV_JOB_RUNNING)
        cause = msv_net_state() == MSV_JOB_OVER ? "the call came after MPI_Finalize"
                                                : "the call came before MPI_Init";
    if (!cause)
        return;
    msv_set_report_writer(msv_write_with_lines);
    msv_thread_errors()->mode = MSV_ERRORS_RETURN;
    msv_fail(call->name, msv_mpi_site(call), MSV_ERR_STATE, "%s", cause);
    msv_report(msv_thread_errors()->text);
    msv_end_job(is_null ? MPI_ERR_COMM : MPI_ERR_OTHER);
}

/* ---- Leaving ---- */

void *msv_hold_add(msv_mpi_call *call, size_t bytes, void (*release)(msv_hold *)) {
    msv_hold *hold = msv_need(msv_allocate(1, bytes));
    *hold = (msv_hold){call->holds, release};
    return call->holds = hold;
}

void msv_holds_release(msv_hold *holds) {
    for (msv_hold *next = NULL; holds; holds = next) {
        next = holds->next;
        if (holds->release)
            holds->release(holds);
        msv_free(holds);
    }
}

void msv_mpi_write_status(MPI_Status *to, const msv_status *status) {
    const int error = to->MPI_ERROR;
    *to = msv_status_to_mpi(*status);
    to->MPI_ERROR = error;
}
