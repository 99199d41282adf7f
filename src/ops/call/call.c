#include "ops/call/call.h"

#include <stdio.h>
#include <string.h>

enum { FILE_TAIL = 120 };

msv_context *_Atomic msv_process_context;

bool msv_call_check_thread(msv_call *call, const msv_context *context) {
    return context->any_thread || context->lock.owner == msv_thread_id() ||
           msv_call_fail(call, MSV_ERR_STATE,
                         "a second thread calls, but the thread level is %s: start with .threads = "
                         "MSV_THREADS_MULTIPLE, or ask MPI_Init_thread for MPI_THREAD_MULTIPLE",
                         context->job.threads == MSV_THREADS_SINGLE ? "single" : "funneled");
}

static bool check_open(msv_call *call) {
    const msv_comm *comm = call->comm;
    if (!comm)
        return msv_fail(call->name, call->site, MSV_ERR_STATE,
                        "the communicator is NULL: the call came before msv_init, or this rank is not in it");
    if (comm->is_freed)
        return msv_fail(call->name, call->site, MSV_ERR_STATE, "its communicator, \"%s\", was freed",
                        comm->name);
    return !msv_comm_is_over(comm) ||
           msv_call_fail(call, MSV_ERR_STATE, "the call came after msv_finalize or MPI_Finalize");
}

/* Calls that do not wait are simply made one after the other. */
static bool check_turn(msv_call *call, const msv_context *context) {
    if (context->concurrent || !context->resting)
        return true;
    char other[MSV_ERROR_TEXT / 4] = "";
    msv_call_describe(context->resting, other, sizeof other);
    return msv_call_fail(call, MSV_ERR_STATE,
                         "another thread is in %s, but the thread level is serialized: calls at once need "
                         "MSV_THREADS_MULTIPLE",
                         other);
}

bool msv_call_enter_guarded(msv_call *call) {
    if (!check_open(call) || !msv_call_check_thread(call, call->comm->context))
        return false;
    msv_context *context = call->comm->context;
    msv_context_lock(context);
    if (!check_turn(call, context)) {
        msv_context_unlock(context);
        return false;
    }
    call->context = context;
    call->is_guarded = !call->comm->plain_thread;
    if (call->is_guarded)
        context->hooks->enter(call);
    return true;
}

bool msv_call_enter_to_ask(msv_call *call, msv_comm *comm, const char *name, msv_site site) {
    *call = (msv_call){.comm = comm, .name = name, .site = site, .only_asks = true};
    return check_open(call);
}

/* A thread that has never called is left alone, since it would revoke the lock's bias. */
void msv_call_enter_alone(msv_call *call, const char *name, msv_site site) {
    *call = (msv_call){.name = name, .site = site};
    msv_context *context = msv_process_context;
    if (context && (context->lock.owner == msv_thread_id() ||
                    (context->any_thread && MSV_HINT(context->lock.contention) == MSV_LOCK_REVOKED))) {
        call->context = context;
        msv_context_lock(context);
    }
}

void msv_call_raise(const msv_call *call, msv_errors *errors, msv_code code, const char *format,
                    va_list values) {
    const msv_comm *comm = call->comm;
    char who[MSV_NAME_BYTES + 32] = "";
    if (comm)
        msv_text_append(who, sizeof who, "rank %d", comm->rank);
    if (comm && strcmp(comm->name, "world") != 0)
        msv_text_append(who, sizeof who, " of \"%s\"", comm->name);
    msv_raise_at(errors, comm ? who : NULL, call->name, call->site, code, format, values);
}

static MSV_PRINTF(3, 0) void fail(msv_call *call, msv_code code, const char *format, va_list values) {
    if (call->error)
        return;
    call->error = (uint8_t)code;
    const msv_comm *comm = call->comm;
    if (comm && call->only_asks)
        msv_context_lock(comm->context);
    msv_errors *errors = msv_errors_of(comm);
    const msv_error_mode mode = errors->mode;
    if (comm && comm->context->serves_mpi && code == MSV_ERR_TRUNCATE)
        errors->mode = MSV_ERRORS_RETURN;
    msv_call_raise(call, errors, code, format, values);
    errors->mode = mode;
    if (comm && call->only_asks)
        msv_context_unlock(comm->context);
}

bool(msv_call_fail)(msv_call *call, msv_code code, const char *format, ...) {
    va_list values;
    va_start(values, format);
    fail(call, code, format, values);
    va_end(values);
    return false;
}

void msv_call_warn(const msv_call *call, msv_code code, const char *text) {
    msv_context *context = call->comm->context;
    for (size_t i = 0; i < context->warnings.len; i++) {
        const msv_warning *given = &context->warnings.data[i];
        if (given->site.file == call->site.file && given->site.line == call->site.line && given->code == code)
            return;
    }
    if (msv_vec_make_room(&context->warnings, sizeof(msv_warning), context->warnings.len + 1))
        context->warnings.data[context->warnings.len++] = (msv_warning){call->site, code};
    char warning[MSV_ERROR_TEXT + 16] = "";
    msv_text_append(warning, sizeof warning, "missive: warning: %s", text + strlen("missive: "));
    msv_report(warning);
}

bool msv_call_tolerate(msv_call *call, msv_code code, const char *format, ...) {
    const bool is_tolerated = msv_comm_tolerates(call->comm);
    va_list values;
    va_start(values, format);
    if (is_tolerated) {
        msv_errors record = {.mode = MSV_ERRORS_RETURN};
        msv_call_raise(call, &record, code, format, values);
        msv_call_warn(call, code, record.text);
    } else {
        fail(call, code, format, values);
    }
    va_end(values);
    return is_tolerated;
}

bool msv_call_out_of_memory(msv_call *call, size_t bytes) {
    return msv_call_fail(call, MSV_ERR_MEMORY, "out of memory for %zu bytes", bytes);
}

void msv_call_mix_text(msv_call *call, const char *text) {
    uint64_t words = 0;
    for (; *text; text++)
        words = words * 129 + (unsigned char)*text;
    msv_call_mix(call, words);
}

static void describe_caption(const msv_subject *subject, char *text, size_t capacity) {
    (void)snprintf(text, capacity, "%s", ((const msv_caption *)subject)->text);
}

void msv_call_caption(msv_call *call, msv_caption *caption, const char *format, ...) {
    va_list values;
    va_start(values, format);
    (void)vsnprintf(caption->text, sizeof caption->text, format, values);
    va_end(values);
    caption->subject.describe = describe_caption;
    call->subject = &caption->subject;
    msv_call_mix_text(call, call->name);
    msv_call_mix_text(call, caption->text);
}

void msv_site_describe(msv_site site, char *text, size_t capacity) {
    if (!site.file)
        return;
    const size_t length = strlen(site.file);
    msv_text_append(text, capacity, " at %s:%d", site.file + length - msv_min_size(length, FILE_TAIL),
                    site.line);
}

void msv_call_describe(const msv_call *call, char *text, size_t capacity) {
    msv_text_append(text, capacity, "%s", call->name);
    msv_site_describe(call->site, text, capacity);
}
