/* An operation that outlives its call has the program's buffers on loan until the program finishes it. The
 * context lists it, to report it if that never happens, and to keep vectors from moving under it. */
#ifndef MSV_OPS_LOAN_H
#define MSV_OPS_LOAN_H

#include "ops/pins.h"

typedef struct msv_loan {
    msv_list in_context;
    msv_call *call; /* that started it, as the operation keeps it */
    void (*list_buffers)(const void *owner, msv_pinning *pinning);
    const void *owner;
    struct msv_seal *seals; /* see ops/seal.h */
    struct msv_pin *pins;   /* see ops/pins.h */
    bool is_pinned;
} msv_loan;

MSV_INLINE void msv_loan_init(msv_loan *loan, msv_call *call) {
    loan->call = call;
    loan->seals = NULL;
    loan->is_pinned = false;
}

MSV_INLINE void msv_show_loans(msv_context *context, bool any) {
    if (context->arena.shared)
        atomic_store_explicit(&context->arena.shared->bulletin.has_loans, any, memory_order_relaxed);
}

/* Once the operation has started, so that `list_buffers` can look at it. */
MSV_INLINE void msv_loan_open(msv_loan *loan, void (*list_buffers)(const void *, msv_pinning *),
                              const void *owner) {
    msv_context *context = loan->call->comm->context;
    loan->list_buffers = list_buffers;
    loan->owner = owner;
    msv_list_append(&context->loans, &loan->in_context);
    msv_show_loans(context, true);
}

void msv_seals_remove(msv_loan *loan);
void msv_pins_remove(msv_loan *loan);

/* Once the operation is done. If a sealed buffer has changed, it raises the error on the loan's call. */
MSV_INLINE void msv_loan_close(msv_loan *loan) {
    if (MSV_UNLIKELY(loan->seals))
        msv_seals_remove(loan);
    if (MSV_UNLIKELY(loan->is_pinned))
        msv_pins_remove(loan);
    if (loan->in_context.next == loan->in_context.previous)
        msv_show_loans(loan->call->comm->context, false);
    msv_list_remove(&loan->in_context);
}

#endif
