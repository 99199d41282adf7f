/* Served requests. The program's handle is a token: a persistent request of MPI's that is never started. So
 * MPI's bindings can look inside it, and its waits skip it. */
#ifndef MSV_DROPIN_FRAME_TOKEN_H
#define MSV_DROPIN_FRAME_TOKEN_H

#include "dropin/frame/datatype.h"

typedef enum msv_token_state {
    MSV_TOKEN_FREE,     /* the program does not hold it */
    MSV_TOKEN_INACTIVE, /* a persistent one, between its runs */
    MSV_TOKEN_ACTIVE
} msv_token_state;

typedef enum msv_send_mode {
    MSV_MODE_STANDARD,
    MSV_MODE_SYNCHRONOUS,
    MSV_MODE_BUFFERED,
    MSV_MODE_RECEIVE
} msv_send_mode;

/* What a persistent request starts. */
typedef struct msv_persistent {
    msv_send_mode mode;
    msv_mpi_data data; /* whose datatype is kept */
    int peer, tag;
} msv_persistent;

typedef struct msv_token {
    msv_entry entry;
    MPI_Request handle;
    msv_token_state state;
    bool is_collective;
    int matched_tag; /* of a message that a matched probe has retagged; otherwise -1 */
    msv_served *served;
    msv_request *request; /* NULL once it is finished, and `status` holds its result */
    msv_hold *holds;
    size_t capacity; /* of a receive; of a collective, the bytes that it should get, if it learns them */
    msv_status status;
    msv_persistent *persistent;
    struct msv_token *next; /* among the free ones, or the orphans */
} msv_token;

extern msv_token *msv_free_tokens;

void msv_tokens_grow(void);

/* An active one without a request, on the call's communicator. */
MSV_INLINE msv_token *msv_token_take(const msv_mpi_call *call) {
    msv_tables_lock();
    while (MSV_UNLIKELY(!msv_free_tokens)) {
        msv_tables_unlock();
        msv_tokens_grow();
        msv_tables_lock();
    }
    msv_token *token = msv_free_tokens;
    msv_free_tokens = token->next;
    call->served->references++;
    msv_tables_unlock();
    token->state = MSV_TOKEN_ACTIVE;
    token->served = call->served;
    return token;
}

/* Makes it stand for a request, which takes over the call's holds. */
MSV_INLINE void msv_token_load(msv_token *token, msv_mpi_call *call, msv_request *request, size_t capacity,
                               bool is_collective) {
    token->request = request;
    token->holds = call->holds;
    token->capacity = capacity;
    token->is_collective = is_collective;
    token->matched_tag = -1;
    call->holds = NULL;
}

/* The tables must be locked. */
MSV_INLINE msv_token *msv_token_find(MPI_Request handle) {
    return msv_table_find(&msv_drop_in.tokens, MSV_KEY_OF(handle));
}

/* Warns of a broadcast or a scatter that brought less than its receiver's count. */
MSV_COLD void msv_warn_of_shortfall(const msv_call *call, size_t arrived, size_t expected);

/* Finishes its request, which is done. The context must be locked. */
MSV_INLINE void msv_token_finish(msv_token *token) {
    if (MSV_UNLIKELY(token->is_collective) && token->capacity && !token->request->call->error) {
        const size_t arrived = msv_coll_status((const msv_coll *)token->request).bytes;
        if (arrived < token->capacity)
            msv_warn_of_shortfall(token->request->call, arrived, token->capacity);
    }
    const msv_status status = msv_request_finish(token->request);
    token->status = msv_status_copy(&status);
    token->request = NULL;
}

/* For one whose request is finished. It may close a freed communicator, so the context must not be locked. */
MSV_INLINE void msv_token_give(msv_token *token) {
    msv_served *served = token->served;
    token->state = MSV_TOKEN_FREE;
    msv_tables_lock();
    token->next = msv_free_tokens;
    msv_free_tokens = token;
    const bool is_last = --served->references == 0;
    msv_tables_unlock();
    if (MSV_UNLIKELY(is_last))
        msv_served_close(served);
}

/* Lets its operation go on without the program. */
void msv_token_orphan(msv_token *token);
/* Finishes the orphans that are done: all of them, or as many as are found in constant time. */
void msv_orphans_reap(bool all);

/* Gives MPI the free ones back. */
void msv_tokens_stop(void);

#endif
