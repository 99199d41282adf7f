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

MSV_INLINE void msv_loan_open(msv_loan *loan, msv_call *call) {
    msv_comm *comm = call->comm;
    loan->call = call;
    loan->seals = NULL;
    msv_list_append(&comm->requests, &loan->in_comm);
    atomic_store_explicit(&comm->board.own->has_loans, true, memory_order_relaxed);
}

void msv_seals_remove(msv_loan *loan);

/* Once the operation is done. If a sealed buffer has changed, it raises the error on the loan's call. */
MSV_INLINE void msv_loan_close(msv_loan *loan) {
    if (MSV_UNLIKELY(loan->seals))
        msv_seals_remove(loan);
    if (loan->in_comm.next == loan->in_comm.previous)
        atomic_store_explicit(&loan->call->comm->board.own->has_loans, false, memory_order_relaxed);
    msv_list_remove(&loan->in_comm);
}

#endif
