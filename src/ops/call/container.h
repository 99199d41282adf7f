/* Containers that own their storage, such as std::vector. A call sees one through a proxy: a vector that
 * stands in for it until the call ends, or its request is finished. Only then does the container shrink, so
 * a call in place can read what lies beyond its result, and one that fails loses nothing. */
#ifndef MSV_OPS_CALL_CONTAINER_H
#define MSV_OPS_CALL_CONTAINER_H

#include "ops/call/call.h"

#include <missive/buffer.h>

typedef struct msv_proxy {
    msv_any_vec vector; /* its capacity is the container's length, unless it is staged */
    void *container;
    const msv_container_ops *ops;
    size_t unit;
    size_t held;    /* the container's length before the call */
    bool is_staged; /* the storage is Missive's, and is copied into the container at the end */
    struct msv_proxy *next;
    msv_tree by_vector, by_container;
    msv_tree *index; /* of the call's first proxy: both nodes of all */
} msv_proxy;

static inline bool msv_buffer_is_vector(const msv_buffer *buffer) {
    return buffer->form == MSV_FORM_INTO || buffer->form == MSV_FORM_APPEND;
}

/* NULL for any other buffer, an msv_vec too. */
static inline const msv_container_ops *msv_container_ops_of(const msv_buffer *buffer) {
    return msv_buffer_is_vector(buffer) ? (const void *)buffer->layout : NULL;
}

/* The storage, length and capacity of a vector or a container. */
static inline msv_any_vec msv_vector_view(const msv_buffer *buffer) {
    const msv_container_ops *ops = msv_container_ops_of(buffer);
    return ops ? ops->view(buffer->data) : *(const msv_any_vec *)buffer->data;
}

/* Stands in where there is no memory for a proxy. It is empty and cannot be sized, so the call fails where it
 * would for a vector that cannot grow: a receive, for one, still takes its message. */
extern msv_any_vec msv_no_proxy;

/* The call's one proxy for a container. */
msv_any_vec *msv_proxy_open(msv_call *call, const msv_buffer *buffer, const msv_container_ops *ops);
/* NULL if the vector is an msv_vec. */
msv_proxy *msv_proxy_of(const msv_call *call, const msv_any_vec *vector);

/* Whether the storage would have to move to hold so many elements. */
bool msv_proxy_moves(const msv_proxy *proxy, size_t capacity);
/* Makes room for more elements than it has, and keeps the first `kept`. If it `stages`, the container's
 * storage stays where it is. Gives false if there is no memory. */
bool msv_proxy_grow(msv_proxy *proxy, size_t kept, size_t capacity, bool stages);
/* Gives each container its content and length, or after an error its old length, and frees the proxies. */
void msv_proxies_close(msv_call *call);

#endif
