/* One call of the program's, from entry to return. Every public function on a communicator is
 *
 *     msv_call call;
 *     if (!msv_call_enter(&call, comm, "msv_name", MSV_SITE(options, site)))
 *         return msv_call_refused();
 *     ... internal operations, which take &call ...
 *     return msv_call_leave(&call, status);
 *
 * and never calls another public one in between, since entering takes the lock.
 *
 * When errors are returned, a failure only sets `error`. The call must then still make its next collective
 * step, which ignores its buffers and tells the other ranks. That sets `abandoned` on all of them, and
 * further collective steps of the call do nothing. */
#ifndef MSV_OPS_CALL_CALL_H
#define MSV_OPS_CALL_CALL_H

#include "ops/call/comm.h"

/* Says what a call was given, in place of its step's own arguments, when ranks disagree. A pattern keeps
 * one inside the object that it describes. */
typedef struct msv_subject {
    void (*describe)(const struct msv_subject *subject, char *text, size_t capacity);
} msv_subject;

typedef struct msv_call {
    msv_comm *comm; /* NULL in a call that has none */
    const char *name;
    msv_site site;
    const msv_subject *subject; /* may be NULL */
    msv_context *context;       /* whose lock it holds, or NULL */
    struct msv_proxy *proxies;  /* of the containers that it fills */
    uint32_t fingerprint;       /* of whatever the ranks must agree on beyond each step's own arguments */
    uint8_t error;              /* the first msv_code raised */
    bool abandoned;
    bool is_guarded; /* it is checked or profiled, so entering and leaving have work to do */
    bool only_asks;  /* it changes nothing, so any thread may make it at any time */
} msv_call;

/* Checks that the thread level lets this thread call. */
bool msv_call_check_thread(msv_call *call, const msv_context *context);
bool msv_call_enter_guarded(msv_call *call);

/* Raises an error that names the rank, the call and its site. Gives false. */
MSV_COLD bool msv_call_fail(msv_call *call, msv_code code, const char *format, ...) MSV_PRINTF(3, 4);

/* Shows that it gives false. GCC would otherwise count what follows a check as cold. */
MSV_INLINE bool msv_call_failed(bool result) {
    (void)result;
    return false;
}
#define msv_call_fail(...) msv_call_failed(msv_call_fail(__VA_ARGS__))

/* For a mistake that MPI lets pass. Where the call is MPI's and is not checked, it warns and gives true.
 * Otherwise it is msv_call_fail. */
MSV_COLD bool msv_call_tolerate(msv_call *call, msv_code code, const char *format, ...) MSV_PRINTF(3, 4);

static inline bool msv_comm_tolerates(const msv_comm *comm) {
    return comm && comm->context->serves_mpi && !comm->settings.check;
}

/* Prints the text, unless the call's site has had a warning of that kind. */
void msv_call_warn(const msv_call *call, msv_code code, const char *text);

/* Fills `errors` as msv_call_fail would fill the communicator's. */
void msv_call_raise(const msv_call *call, msv_errors *errors, msv_code code, const char *format,
                    va_list values) MSV_PRINTF(4, 0);

MSV_COLD bool msv_call_out_of_memory(msv_call *call, size_t bytes);

MSV_INLINE bool msv_call_enter(msv_call *call, msv_comm *comm, const char *name, msv_site site) {
    *call = (msv_call){.comm = comm, .name = name, .site = site};
    if (MSV_UNLIKELY(!comm || comm->plain_thread != msv_thread_id() ||
                     !msv_lock_take_biased(&comm->context->lock)))
        return msv_call_enter_guarded(call);
    call->context = comm->context;
    return true;
}

/* For a call that changes nothing. It takes the lock only to raise an error. */
bool msv_call_enter_to_ask(msv_call *call, msv_comm *comm, const char *name, msv_site site);

/* For a call without a communicator that may move a vector. Any thread may make one, but only those that may
 * start operations get to see the unfinished ones. */
void msv_call_enter_alone(msv_call *call, const char *name, msv_site site);

/* For an operation that outlives its call. */
MSV_INLINE msv_call msv_call_copy(const msv_call *call) {
    return (msv_call){call->comm,
                      call->name,
                      {call->site.file, call->site.line},
                      call->subject,
                      NULL,
                      NULL,
                      call->fingerprint,
                      call->error,
                      call->abandoned,
                      false,
                      false};
}

/* Hands the containers that the call has filled back to the program. It may raise an error. */
void msv_containers_release(msv_call *call);

MSV_INLINE void msv_call_release(msv_call *call, size_t bytes) {
    if (MSV_UNLIKELY(call->proxies))
        msv_containers_release(call);
    if (MSV_UNLIKELY(call->is_guarded))
        call->context->hooks->leave(call->context, bytes);
    if (call->context)
        msv_context_unlock(call->context);
}

MSV_INLINE void msv_call_end(msv_call *call) {
    msv_call_release(call, 0);
}

MSV_INLINE msv_status msv_status_copy(const msv_status *status) {
    return (msv_status){status->count, status->bytes, status->source,
                        status->tag,   status->error, status->cancelled};
}

/* Ends the call, and gives `status` or else the call's error. */
MSV_INLINE msv_status msv_call_leave(msv_call *call, msv_status status) {
    msv_call_release(call, call->error ? 0 : status.bytes);
    if (MSV_UNLIKELY(call->error))
        return (msv_status){.source = status.source, .tag = status.tag, .error = (msv_code)call->error};
    return msv_status_copy(&status);
}

static inline msv_status msv_call_refused(void) {
    return (msv_status){.error = MSV_ERR_STATE};
}

/* Mixes a value into the fingerprint. */
static inline void msv_call_mix(msv_call *call, uint64_t value) {
    call->fingerprint =
        (uint32_t)(((call->fingerprint + 1ULL) * 0x9e3779b97f4a7c15U ^ value) * 0xd6e8feb86659fd93U >> 32);
}

/* Mixes in the call's kind, so that it does not match the plain collective that it is built on. */
void msv_call_mix_text(msv_call *call, const char *text);

/* What a call was given, in words. Ranks whose captions differ disagree, and the error shows them. */
typedef struct msv_caption {
    msv_subject subject;
    char text[320];
} msv_caption;

/* The caption must last as long as the call. */
void msv_call_caption(msv_call *call, msv_caption *caption, const char *format, ...) MSV_PRINTF(3, 4);

/* Each appends to the string in `text`: " at FILE:LINE", if there is a site; the second after the call's
 * name. */
void msv_site_describe(msv_site site, char *text, size_t capacity);
void msv_call_describe(const msv_call *call, char *text, size_t capacity);

/* Checks that a root or a peer is a rank of the communicator. `what` names it in the error. */
MSV_INLINE bool msv_call_check_rank(msv_call *call, const char *what, int rank) {
    return MSV_LIKELY(rank >= 0 && rank < call->comm->size) ||
           msv_call_fail(call, MSV_ERR_ARGUMENT, "%s %d is out of range: \"%s\" has %d ranks", what, rank,
                         call->comm->name, call->comm->size);
}

#endif
