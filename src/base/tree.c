/* A treap. A node's priority is a hash of its own address, which also orders equal keys. */
#include "base/tree.h"

#include <stdbool.h>
#include <stddef.h>

static uint64_t priority(const msv_tree *node) {
    const uint64_t mixed = (uintptr_t)node * 0x9e3779b97f4a7c15U;
    return (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93U;
}

static bool precedes(uintptr_t key, const msv_tree *node, const msv_tree *other) {
    return key < other->key || (key == other->key && (uintptr_t)node < (uintptr_t)other);
}

static msv_tree **towards(const msv_tree *node, msv_tree *from) {
    return precedes(node->key, node, from) ? &from->left : &from->right;
}

void msv_tree_insert(msv_tree **root, msv_tree *node) {
    while (*root && priority(*root) > priority(node))
        root = towards(node, *root);
    msv_tree **below = &node->left;
    msv_tree **above = &node->right;
    for (msv_tree *rest = *root; rest; rest = *towards(node, rest)) {
        msv_tree ***side = precedes(node->key, node, rest) ? &above : &below;
        **side = rest;
        *side = towards(node, rest);
    }
    *below = *above = NULL;
    *root = node;
}

void msv_tree_remove(msv_tree **root, const msv_tree *node) {
    while (*root != node)
        root = towards(node, *root);
    msv_tree *below = node->left;
    msv_tree *above = node->right;
    while (below && above) {
        msv_tree **higher = priority(below) > priority(above) ? &below : &above;
        *root = *higher;
        root = towards(node, *higher);
        *higher = *root;
    }
    *root = below ? below : above;
}

msv_tree *msv_tree_next(msv_tree *root, uintptr_t key, const msv_tree *after) {
    msv_tree *found = NULL;
    while (root) {
        const bool is_later = precedes(key, after, root);
        found = is_later ? root : found;
        root = is_later ? root->left : root->right;
    }
    return found;
}
