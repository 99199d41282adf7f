#include "dropin/frame/token.h"

msv_token *msv_free_tokens;

/* A queue, under the context's lock. */
static struct {
    msv_token *first, *last;
    size_t count;
} orphans;

void msv_tokens_grow(void) {
    msv_token *token = msv_need(msv_allocate_zeroed(1, sizeof *token));
    if (MSV_NEXT(Recv_init)(NULL, 0, MPI_BYTE, 0, 0, msv_drop_in.self, &token->handle) != MPI_SUCCESS)
        msv_raise(&(msv_errors){0}, MSV_ERR_MEMORY, "MPI has no request left");
    msv_tables_lock();
    msv_queues_add(&msv_drop_in.tokens, &token->entry, MSV_KEY_OF(token->handle));
    token->next = msv_free_tokens;
    msv_free_tokens = token;
    msv_tables_unlock();
}

void msv_tokens_stop(void) {
    while (msv_free_tokens) {
        msv_token *token = msv_free_tokens;
        msv_free_tokens = token->next;
        msv_queues_remove(&msv_drop_in.tokens, &token->entry);
        MSV_NEXT(Request_free)(&token->handle);
        msv_free(token);
    }
}

void msv_warn_of_shortfall(const msv_call *call, size_t arrived, size_t expected) {
    msv_call copy = msv_call_copy(call);
    (void)msv_call_tolerate(&copy, MSV_ERR_COUNT,
                            "counts differ: the root sends %zu bytes, and this rank expects %zu", arrived,
                            expected);
}

static void enqueue(msv_token *token) {
    token->next = NULL;
    *(orphans.count++ ? &orphans.last->next : &orphans.first) = token;
    orphans.last = token;
}

/* It is no longer active, so that it is neither called a leak, nor its buffer the program's to leave alone.
 */
void msv_token_orphan(msv_token *token) {
    token->state = MSV_TOKEN_FREE;
    msv_context_lock(msv_drop_in.context);
    if (token->request)
        msv_active_close(msv_request_active(token->request));
    enqueue(token);
    msv_context_unlock(msv_drop_in.context);
    msv_orphans_reap(false);
}

/* One that is not done goes to the back. No call is left that could return an error. */
void msv_orphans_reap(bool all) {
    enum { MISSES = 2 };
    msv_token *done = NULL;
    msv_context_lock(msv_drop_in.context);
    for (size_t left = orphans.count, misses = 0; left && (all || misses < MISSES); left--) {
        msv_token *token = orphans.first;
        orphans.first = token->next;
        orphans.count--;
        if (token->request && token->request->pending) {
            enqueue(token);
            misses++;
            continue;
        }
        if (token->request)
            msv_token_finish(token);
        token->next = done;
        done = token;
    }
    msv_context_unlock(msv_drop_in.context);
    for (msv_token *next = NULL; done; done = next) {
        next = done->next;
        msv_holds_release(done->holds);
        msv_token_give(done);
    }
}
