/* A circular, doubly linked list whose nodes lie inside their owners. */
#ifndef MSV_BASE_LIST_H
#define MSV_BASE_LIST_H

#include <stdbool.h>

typedef struct msv_list {
    struct msv_list *next, *previous;
} msv_list;

/* The body may remove `node`, but no other. */
#define MSV_LIST_EACH(node, list)                                                   \
    for (msv_list *node = (list)->next, *node##_after = node->next; node != (list); \
         node = node##_after, node##_after = node->next)

static inline void msv_list_init(msv_list *list) {
    list->next = list->previous = list;
}

static inline bool msv_list_empty(const msv_list *list) {
    return list->next == list;
}

static inline void msv_list_append(msv_list *list, msv_list *node) {
    node->next = list;
    node->previous = list->previous;
    list->previous->next = node;
    list->previous = node;
}

/* Leaves the node as an empty list, so that removing it again is harmless. */
static inline void msv_list_remove(msv_list *node) {
    node->previous->next = node->next;
    node->next->previous = node->previous;
    msv_list_init(node);
}

#endif
