#include "ops/call/container.h"

#include "data/pack/copy.h"

msv_any_vec msv_no_proxy;

static msv_tree *find(const msv_call *call, const void *address) {
    msv_tree *node = call->proxies ? msv_tree_next(call->proxies->index, (uintptr_t)address, NULL) : NULL;
    return node && node->key == (uintptr_t)address ? node : NULL;
}

msv_proxy *msv_proxy_of(const msv_call *call, const msv_any_vec *vector) {
    msv_tree *node = find(call, vector);
    return node ? MSV_CONTAINER(node, msv_proxy, by_vector) : NULL;
}

static void follow_container(msv_proxy *proxy) {
    const msv_any_vec now = proxy->ops->view(proxy->container);
    proxy->vector.data = now.data;
    proxy->vector.cap = now.len;
}

msv_any_vec *msv_proxy_open(msv_call *call, const msv_buffer *buffer, const msv_container_ops *ops) {
    msv_tree *node = find(call, buffer->data);
    if (node)
        return &MSV_CONTAINER(node, msv_proxy, by_container)->vector;
    msv_proxy *proxy = call->comm ? msv_pool_take(&call->comm->context->pool, sizeof *proxy)
                                  : msv_allocate(1, sizeof *proxy);
    if (!proxy)
        return &msv_no_proxy;
    *proxy = (msv_proxy){.container = buffer->data,
                         .ops = ops,
                         .unit = buffer->count,
                         .next = call->proxies,
                         .by_vector.key = (uintptr_t)&proxy->vector,
                         .by_container.key = (uintptr_t)buffer->data,
                         .index = call->proxies ? call->proxies->index : NULL};
    follow_container(proxy);
    proxy->held = proxy->vector.len = proxy->vector.cap;
    msv_tree_insert(&proxy->index, &proxy->by_vector);
    msv_tree_insert(&proxy->index, &proxy->by_container);
    call->proxies = proxy;
    return &proxy->vector;
}

bool msv_proxy_moves(const msv_proxy *proxy, size_t capacity) {
    return proxy->is_staged || capacity > proxy->ops->view(proxy->container).cap;
}

static bool stage(msv_proxy *proxy, size_t kept, size_t capacity) {
    void *storage = msv_allocate(capacity, proxy->unit);
    if (!storage)
        return false;
    msv_copy(storage, proxy->vector.data, kept * proxy->unit);
    if (proxy->is_staged)
        msv_free(proxy->vector.data);
    proxy->vector.data = storage;
    proxy->vector.cap = capacity;
    proxy->is_staged = true;
    return true;
}

bool msv_proxy_grow(msv_proxy *proxy, size_t kept, size_t capacity, bool stages) {
    const bool moves = msv_proxy_moves(proxy, capacity);
    if (moves && (stages || proxy->is_staged))
        return stage(proxy, kept, capacity);
    /* The container would copy all that it holds. */
    if (moves && kept == 0)
        (void)proxy->ops->resize(proxy->container, 0);
    const bool grown = proxy->ops->resize(proxy->container, capacity);
    follow_container(proxy);
    return grown;
}

static void unstage(msv_call *call, const msv_proxy *proxy) {
    const size_t length = proxy->vector.len;
    if (proxy->ops->resize(proxy->container, length))
        msv_copy(proxy->ops->view(proxy->container).data, proxy->vector.data, length * proxy->unit);
    else
        msv_call_out_of_memory(call, length * proxy->unit);
}

/* What can fail comes first, so that a failure leaves every container as long as it was. */
void msv_proxies_close(msv_call *call) {
    for (const msv_proxy *proxy = call->proxies; proxy && !call->error; proxy = proxy->next)
        if (proxy->is_staged)
            unstage(call, proxy);
    while (call->proxies) {
        msv_proxy *proxy = call->proxies;
        call->proxies = proxy->next;
        const size_t length = call->error ? proxy->held : proxy->vector.len;
        if (length < proxy->ops->view(proxy->container).len)
            (void)proxy->ops->resize(proxy->container, length);
        if (proxy->is_staged)
            msv_free(proxy->vector.data);
        if (call->comm)
            msv_pool_give(&call->comm->context->pool, proxy, sizeof *proxy);
        else
            msv_free(proxy);
    }
}
