/* An operation that outlives its call has the program's buffers on loan until the program finishes it. Its
 * communicator lists it, to report it if that never happens. */
#ifndef MSV_OPS_LOAN_H
#define MSV_OPS_LOAN_H

#include "ops/call.h"

typedef struct msv_loan {
    msv_list in_comm;
    msv_call *call;         /* that started it, as the operation keeps it */
    struct msv_seal *seals; /* see ops/seal.h */
} msv_loan;

MSV_INLINE void msv_loans_count(msv_context *context, size_t count) {
    context->loan_count = count;
    if (context->arena.shared)
        atomic_store_explicit(&context->arena.shared->bulletin.loans, count, memory_order_relaxed);
}

MSV_INLINE void msv_loan_open(msv_loan *loan, msv_call *call) {
    msv_comm *comm = call->comm;
    loan->call = call;
    loan->seals = NULL;
    msv_list_append(&comm->requests, &loan->in_comm);
    msv_loans_count(comm->context, comm->context->loan_count + 1);
}

void msv_seals_remove(msv_loan *loan);

/* Once the operation is done. If a sealed buffer has changed, it raises the error on the loan's call. */
MSV_INLINE void msv_loan_close(msv_loan *loan) {
    msv_context *context = loan->call->comm->context;
    if (MSV_UNLIKELY(loan->seals))
        msv_seals_remove(loan);
    msv_list_remove(&loan->in_comm);
    msv_loans_count(context, context->loan_count - 1);
}

#endif
