/* Waits and tests. An array may mix tokens with MPI's own requests. MPI skips tokens, which to it are
 * inactive, so it gets the array as it is. */
#include "dropin/calls/waits.h"

static MSV_COLD void drop_stale(const msv_mpi_call *call, MPI_Request *handle) {
    msv_mpi_warn(msv_drop_in.job, call->name, msv_mpi_site(call), MSV_ERR_STATE,
                 "the request has been finished or freed already, through a copy of its handle");
    *handle = MPI_REQUEST_NULL;
}

MSV_INLINE msv_token *token_of(const msv_mpi_call *call, MPI_Request *handle) {
    if (MSV_UNLIKELY(!handle || !msv_drop_in.world))
        return NULL;
    msv_tables_lock();
    msv_token *token = msv_token_find(*handle);
    msv_tables_unlock();
    if (MSV_LIKELY(!token || token->state != MSV_TOKEN_FREE))
        return token;
    drop_stale(call, handle);
    return NULL;
}

msv_token *msv_mpi_token_of(const msv_mpi_call *call, MPI_Request *handle) {
    return token_of(call, handle);
}

/* NULL also for an inactive one, which MPI can deal with. */
MSV_INLINE msv_token *active_token_of(const msv_mpi_call *call, MPI_Request *handle) {
    msv_token *token = token_of(call, handle);
    return token && token->state == MSV_TOKEN_ACTIVE ? token : NULL;
}

/* Errors of the call's own arguments go to the handler of this token's communicator. */
MSV_INLINE void enter(msv_mpi_call *call, const msv_token *token) {
    call->served = token->served;
    call->comm = atomic_load_explicit(&token->served->whole, memory_order_relaxed);
}

MSV_INLINE bool is_done(const msv_token *token) {
    return !token->request || !token->request->pending;
}

/* For a token whose request is finished. Gives its error, which is not raised yet. */
MSV_INLINE int deliver(msv_token *token, MPI_Status *status) {
    if (MSV_UNLIKELY(token->holds)) {
        msv_holds_release(token->holds);
        token->holds = NULL;
    }
    if (status != MPI_STATUS_IGNORE) {
        msv_status result =
            token->is_collective ? (msv_status){.source = MSV_ANY, .tag = MSV_ANY} : token->status;
        result.bytes = result.error ? token->capacity : result.bytes;
        result.tag = token->matched_tag >= 0 ? token->matched_tag : result.tag;
        msv_mpi_write_status(status, &result);
    }
    return MSV_UNLIKELY(token->status.error) ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
}

MSV_INLINE void retire(msv_token *token, MPI_Request *handle) {
    if (MSV_UNLIKELY(token->persistent)) {
        token->state = MSV_TOKEN_INACTIVE;
        return;
    }
    *handle = MPI_REQUEST_NULL;
    msv_token_give(token);
}

/* Both, for a call that finishes one request. With `handle` NULL the request stays active. */
MSV_INLINE int complete(msv_token *token, MPI_Request *handle, MPI_Status *status) {
    int error = deliver(token, status);
    if (MSV_UNLIKELY(error))
        error = msv_mpi_raise(token->served, token->served->whole, error);
    if (handle)
        retire(token, handle);
    return error;
}

/* ---- One request ---- */

/* Says whether its request is finished. */
MSV_INLINE bool advance_one(const msv_mpi_call *call, msv_token *token, bool waits) {
    msv_call inside;
    if (!token->request || !msv_call_enter(&inside, call->comm, call->name, msv_mpi_site(call)))
        return true;
    if (waits && token->request->pending)
        msv_await_many(&inside, &token->request, 1, MSV_AWAIT_ALL);
    else if (token->request->pending)
        msv_poll(&inside, &token->request, 1);
    const bool is_over = !token->request->pending;
    if (is_over)
        msv_token_finish(token);
    msv_call_end(&inside);
    return is_over;
}

MSV_INLINE int wait_one(msv_mpi_call *call, msv_token *token, MPI_Request *handle, MPI_Status *status) {
    enter(call, token);
    if (!msv_mpi_check_status(call, status))
        return call->error;
    (void)advance_one(call, token, true);
    return complete(token, handle, status);
}

int msv_mpi_wait(msv_mpi_call *call, msv_token *token, MPI_Request *handle, MPI_Status *status) {
    return wait_one(call, token, handle, status);
}

MSV_INLINE int wait_for(msv_mpi_call *call, MPI_Request *handle, MPI_Status *status) {
    msv_token *token = active_token_of(call, handle);
    return token ? wait_one(call, token, handle, status) : MSV_PASS_ON;
}

static int test_one(msv_mpi_call *call, MPI_Request *handle, int *flag, MPI_Status *status, bool retires) {
    msv_token *token = active_token_of(call, handle);
    if (!token)
        return MSV_PASS_ON;
    enter(call, token);
    if (!msv_mpi_check_pointer(call, "the flag", flag) || !msv_mpi_check_status(call, status))
        return call->error;
    *flag = advance_one(call, token, false);
    return *flag ? complete(token, retires ? handle : NULL, status) : MPI_SUCCESS;
}

MSV_ENTRY(Wait, (MPI_Request * request, MPI_Status *status), (request, status),
          wait_for(&call, request, status))
MSV_ENTRY(Test, (MPI_Request * request, int *flag, MPI_Status *status), (request, flag, status),
          test_one(&call, request, flag, status, true))
MSV_ENTRY(Request_get_status, (MPI_Request request, int *flag, MPI_Status *status), (request, flag, status),
          test_one(&call, &request, flag, status, false))

/* ---- Arrays ---- */

enum { ON_STACK = 128 };

typedef enum manner { WAITS, TESTS, PEEKS /* finishes none */ } manner;

typedef struct list {
    int count;
    MPI_Request *handles;
    manner how;
    bool has_others;       /* requests of MPI's own, which may be active */
    msv_token **tokens;    /* the active ones, and otherwise NULL */
    msv_request **pending; /* their requests */
    const msv_token *failed;
    msv_token *token_room[ON_STACK];
    msv_request *pending_room[ON_STACK];
} list;

/* Says whether it has an active token. */
MSV_INLINE bool read_list(msv_mpi_call *call, list *all, int count, const MPI_Request *handles, manner how) {
    if (count <= 0 || !handles || !msv_drop_in.world || !msv_drop_in.tokens.keys)
        return false;
    all->count = count;
    all->handles = msv_unconst(handles);
    all->how = how;
    all->has_others = false;
    all->failed = NULL;
    all->tokens =
        count > ON_STACK ? msv_hold_memory(call, (size_t)count, sizeof(msv_token *)) : all->token_room;
    all->pending =
        count > ON_STACK ? msv_hold_memory(call, (size_t)count, sizeof(msv_request *)) : all->pending_room;
    const msv_token *any = NULL;
    for (int i = 0; i < count; i++) {
        MPI_Request handle = handles[i];
        msv_token *token =
            handle == MPI_REQUEST_NULL ? NULL : token_of(call, how == PEEKS ? &handle : &all->handles[i]);
        all->has_others |= !token && handles[i] != MPI_REQUEST_NULL;
        all->tokens[i] = token = token && token->state == MSV_TOKEN_ACTIVE ? token : NULL;
        all->pending[i] = token ? token->request : NULL;
        any = token ? token : any;
    }
    if (any)
        enter(call, any);
    else
        (void)msv_mpi_leave(call);
    return any;
}

static bool check_statuses(msv_mpi_call *call, const MPI_Status *statuses) {
    return statuses == MPI_STATUSES_IGNORE || msv_mpi_check_pointer(call, "the array of statuses", statuses);
}

MSV_INLINE MPI_Status *status_at(MPI_Status *statuses, int index) {
    return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[index];
}

/* The first token from `index` on that is done, or is not; or the count. */
MSV_INLINE int find(const list *all, int index, bool done) {
    while (index < all->count && !(all->tokens[index] && is_done(all->tokens[index]) == done))
        index++;
    return index;
}

/* Ends a call that has filled `count` statuses: those of the tokens at `indices`, or of all if that is NULL.
 * `error` is MPI's for its own requests, and has been raised. */
MSV_INLINE int end_many(msv_mpi_call *call, list *all, const int *indices, int count, MPI_Status *statuses,
                        int error) {
    int error_class = error;
    if (MSV_UNLIKELY(error))
        MPI_Error_class(error, &error_class);
    const bool has_errors = all->failed || error_class == MPI_ERR_IN_STATUS;
    for (int i = 0; MSV_UNLIKELY(has_errors) && statuses != MPI_STATUSES_IGNORE && i < count; i++) {
        const msv_token *token = all->tokens[indices ? indices[i] : i];
        if (token || !error)
            statuses[i].MPI_ERROR = token && token->status.error ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
    }
    if (MSV_UNLIKELY(all->failed) && !error)
        error = msv_mpi_raise(all->failed->served, all->failed->served->whole, MPI_ERR_IN_STATUS);
    for (int i = 0; i < count; i++) {
        const int index = indices ? indices[i] : i;
        if (!all->tokens[index])
            continue;
        (void)deliver(all->tokens[index], status_at(statuses, i));
        if (all->how != PEEKS)
            retire(all->tokens[index], &all->handles[index]);
    }
    (void)msv_mpi_leave(call);
    return error;
}

MSV_INLINE void finish(list *all, int index) {
    msv_token *token = all->tokens[index];
    if (token->request)
        msv_token_finish(token);
    if (MSV_UNLIKELY(token->status.error))
        all->failed = token;
}

/* ---- All. MPI is called without the lock, since it may call back. ---- */

static int ask_about_all(const list *all, bool blocks, int *flag, MPI_Status *statuses) {
    *flag = true;
#if MSV_HAS_MPI_4_1_CALLS
    if (all->how == PEEKS)
        return MSV_NEXT(Request_get_status_all)(all->count, all->handles, flag, statuses);
#endif
    return blocks ? MSV_NEXT(Waitall)(all->count, all->handles, statuses)
                  : MSV_NEXT(Testall)(all->count, all->handles, flag, statuses);
}

static int finish_all(msv_mpi_call *call, manner how, int count, const MPI_Request *handles, int *flag,
                      MPI_Status *statuses) {
    list all;
    if (!read_list(call, &all, count, handles, how))
        return MSV_PASS_ON;
    msv_call inside;
    if (!msv_mpi_check_pointer(call, "the flag", flag) || !check_statuses(call, statuses) ||
        !msv_call_enter(&inside, call->comm, call->name, msv_mpi_site(call)))
        return msv_mpi_leave(call);
    int error = MPI_SUCCESS;
    int first = 0;
    *flag = !all.has_others;
    while (!*flag && how == WAITS && !error) {
        msv_poll(&inside, all.pending, (size_t)count);
        first = find(&all, first, false);
        msv_context_unlock(inside.context);
        error = ask_about_all(&all, first == count, flag, statuses);
        msv_context_lock(inside.context);
    }
    if (how == WAITS)
        msv_await_many(&inside, all.pending, (size_t)count, MSV_AWAIT_ALL);
    else
        msv_poll(&inside, all.pending, (size_t)count);
    const bool are_done = how == WAITS || find(&all, 0, false) == count;
    for (int i = 0; are_done && i < count; i++)
        if (all.tokens[i])
            finish(&all, i);
    msv_call_end(&inside);
    if (are_done && how != WAITS && all.has_others)
        error = ask_about_all(&all, false, flag, statuses);
    *flag = are_done && *flag;
    if (!*flag && !error)
        return msv_mpi_leave(call);
    for (int i = 0; statuses != MPI_STATUSES_IGNORE && !all.has_others && i < count; i++) {
        if (all.tokens[i])
            continue;
        msv_mpi_write_status(&statuses[i], &(msv_status){.source = MSV_ANY, .tag = MSV_ANY});
        statuses[i].MPI_ERROR = MPI_SUCCESS;
    }
    return end_many(call, &all, NULL, count, statuses, error);
}

/* The everyday MPI_Waitall, of pending messages alone and without statuses. It leaves what it cannot finish,
 * such as an error, to the general one. */
MSV_INLINE bool wait_for_messages(const msv_mpi_call *call, int count, MPI_Request *handles) {
    if (count <= 0 || count > ON_STACK || !handles || !msv_drop_in.world || msv_drop_in.is_concurrent ||
        msv_drop_in.profiles)
        return false;
    msv_token *tokens[ON_STACK];
    msv_request *pending[ON_STACK];
    for (int i = 0; i < count; i++) {
        msv_token *token = tokens[i] = msv_token_find(handles[i]);
        if (!token || token->state != MSV_TOKEN_ACTIVE || !token->request || token->holds ||
            token->is_collective)
            return false;
        pending[i] = token->request;
    }
    msv_call inside;
    if (!msv_call_enter(&inside, pending[0]->call->comm, call->name, msv_mpi_site(call)))
        return false;
    msv_await_many(&inside, pending, (size_t)count, MSV_AWAIT_ALL);
    int finished = 0;
    for (; finished < count && tokens[finished]->request && !pending[finished]->call->error; finished++) {
        (void)msv_request_discard(pending[finished]);
        tokens[finished]->request = NULL;
    }
    msv_call_end(&inside);
    for (int i = 0; i < finished; i++)
        retire(tokens[i], &handles[i]);
    return finished == count;
}

/* ---- Any and some ---- */

/* Gives how many of MPI's own it has finished; MPI_UNDEFINED if none of them is active. */
static int ask_about_some(const list *all, bool one, int *indices, MPI_Status *statuses, int *error) {
    int found = 0;
    int flag = 0;
#if MSV_HAS_MPI_4_1_CALLS
    if (all->how == PEEKS)
        *error = one ? MSV_NEXT(Request_get_status_any)(all->count, all->handles, indices, &flag, statuses)
                     : MSV_NEXT(Request_get_status_some)(all->count, all->handles, &found, indices, statuses);
#endif
    if (all->how != PEEKS)
        *error = one ? MSV_NEXT(Testany)(all->count, all->handles, indices, &flag, statuses)
                     : MSV_NEXT(Testsome)(all->count, all->handles, &found, indices, statuses);
    return !one || !flag ? found : *indices == MPI_UNDEFINED ? MPI_UNDEFINED : 1;
}

/* Finishes requests and lists them, MPI's own first, and gives their number. */
static int collect(list *all, msv_call *inside, bool one, int *indices, MPI_Status *statuses, int *error) {
    int found = 0;
    int first = find(all, 0, true);
    do {
        if (all->has_others && !(one && first < all->count)) {
            msv_context_unlock(inside->context);
            found = ask_about_some(all, one, indices, statuses, error);
            msv_context_lock(inside->context);
            all->has_others = found != MPI_UNDEFINED;
            found = all->has_others ? found : 0;
        }
        if (one && (found || first < all->count))
            break;
        if (all->how == WAITS && !all->has_others && first == all->count)
            msv_await_many(inside, all->pending, (size_t)all->count, MSV_AWAIT_ANY);
        else
            msv_poll(inside, all->pending, (size_t)all->count);
        first = find(all, 0, true);
    } while (all->how == WAITS && first == all->count && !found && !*error);
    /* Each call searches the whole array, so it is worth as long a wait for what is still arriving. */
    if (!one && all->count > ON_STACK)
        msv_take_in(inside, (size_t)all->count / 32);
    for (int i = one ? first : find(all, 0, true); i < all->count && !(one && found);
         i = one ? i : find(all, i + 1, true)) {
        finish(all, i);
        indices[found++] = i;
    }
    return found;
}

static int finish_some(msv_mpi_call *call, manner how, int count, const MPI_Request *handles, int *found,
                       int *indices, MPI_Status *statuses) {
    list all;
    if (!read_list(call, &all, count, handles, how))
        return MSV_PASS_ON;
    msv_call inside;
    if (!msv_mpi_check_pointer(call, "the address of the count", found) ||
        !msv_mpi_check_pointer(call, "the array of indices", indices) || !check_statuses(call, statuses) ||
        !msv_call_enter(&inside, call->comm, call->name, msv_mpi_site(call)))
        return msv_mpi_leave(call);
    int error = MPI_SUCCESS;
    *found = collect(&all, &inside, false, indices, statuses, &error);
    msv_call_end(&inside);
    return end_many(call, &all, indices, *found, statuses, error);
}

/* The first token that is done spares a look at the rest of the array. */
static bool find_done_early(const msv_mpi_call *call, int count, const MPI_Request *handles, int *index) {
    for (*index = 0; handles && *index < count; ++*index) {
        if (handles[*index] == MPI_REQUEST_NULL)
            continue;
        MPI_Request handle = handles[*index];
        const msv_token *token = active_token_of(call, &handle);
        if (!token)
            return false;
        msv_context_lock(msv_drop_in.context);
        const bool is_over = is_done(token);
        msv_context_unlock(msv_drop_in.context);
        return is_over;
    }
    return false;
}

static int finish_any(msv_mpi_call *call, manner how, int count, const MPI_Request *handles, int *index,
                      int *flag, MPI_Status *status) {
    int early = 0;
    if (index && flag && find_done_early(call, count, handles, &early)) {
        *index = early;
        return test_one(call, msv_unconst(&handles[early]), flag, status, how != PEEKS);
    }
    list all;
    if (!read_list(call, &all, count, handles, how))
        return MSV_PASS_ON;
    msv_call inside;
    if (!msv_mpi_check_pointer(call, "the address of the index", index) ||
        !msv_mpi_check_pointer(call, "the flag", flag) || !msv_mpi_check_status(call, status) ||
        !msv_call_enter(&inside, call->comm, call->name, msv_mpi_site(call)))
        return msv_mpi_leave(call);
    int error = MPI_SUCCESS;
    *flag = collect(&all, &inside, true, index, status, &error);
    msv_call_end(&inside);
    if (!*flag)
        *index = MPI_UNDEFINED;
    else if (all.tokens[*index])
        error = complete(all.tokens[*index], how == PEEKS ? NULL : &all.handles[*index], status);
    (void)msv_mpi_leave(call);
    return error;
}

MSV_ENTRY(Waitall, (int count, MPI_Request requests[], MPI_Status *statuses), (count, requests, statuses),
          statuses == MPI_STATUSES_IGNORE && wait_for_messages(&call, count, requests)
              ? MPI_SUCCESS
              : finish_all(&call, WAITS, count, requests, &(int){0}, statuses))
MSV_ENTRY(Waitany, (int count, MPI_Request requests[], int *index, MPI_Status *status),
          (count, requests, index, status),
          finish_any(&call, WAITS, count, requests, index, &(int){0}, status))

#define ALL(name, Request, how)                                                       \
    MSV_ENTRY(name, (int count, Request requests[], int *flag, MPI_Status *statuses), \
              (count, requests, flag, statuses), finish_all(&call, how, count, requests, flag, statuses))
#define ANY(name, Request, how)                                                                 \
    MSV_ENTRY(name, (int count, Request requests[], int *index, int *flag, MPI_Status *status), \
              (count, requests, index, flag, status),                                           \
              finish_any(&call, how, count, requests, index, flag, status))
#define SOME(name, Request, how)                                                                      \
    MSV_ENTRY(name, (int count, Request requests[], int *found, int indices[], MPI_Status *statuses), \
              (count, requests, found, indices, statuses),                                            \
              finish_some(&call, how, count, requests, found, indices, statuses))

ALL(Testall, MPI_Request, TESTS)
ANY(Testany, MPI_Request, TESTS)
SOME(Testsome, MPI_Request, TESTS)
SOME(Waitsome, MPI_Request, WAITS)
#if MSV_HAS_MPI_4_1_CALLS
ALL(Request_get_status_all, const MPI_Request, PEEKS)
ANY(Request_get_status_any, const MPI_Request, PEEKS)
SOME(Request_get_status_some, const MPI_Request, PEEKS)
#endif
