/* A search tree ordered by address, whose nodes lie inside their owners. Keys may repeat. */
#ifndef MSV_BASE_TREE_H
#define MSV_BASE_TREE_H

#include <stdint.h>

typedef struct msv_tree {
    struct msv_tree *left, *right;
    uintptr_t key;
} msv_tree;

/* An empty tree is NULL. */
void msv_tree_insert(msv_tree **root, msv_tree *node);
void msv_tree_remove(msv_tree **root, const msv_tree *node);

/* The first node with at least that key, or NULL. Given a node with that key, the one after it. */
msv_tree *msv_tree_next(msv_tree *root, uintptr_t key, const msv_tree *after);

#endif
