#include "base/queues.h"

#include "base/memory.h"

static msv_entry *bucket_at(const msv_queues *table, size_t index) {
    return table->buckets ? table->buckets[index] : table->single;
}

void msv_queues_grow(msv_queues *table) {
    const size_t count = msv_max_size(64, 4 * ((size_t)table->mask + 1));
    msv_queues grown = {msv_allocate_zeroed(count, sizeof(msv_entry *)), NULL, (uint32_t)(count - 1),
                        table->keys};
    if (!grown.buckets)
        return;
    for (size_t i = 0; i <= table->mask; i++)
        for (msv_entry *first = bucket_at(table, i), *next = NULL; first; first = next) {
            next = first->chain;
            first->chain = NULL;
            *msv_queues_find(&grown, first->key) = first;
        }
    msv_free(table->buckets);
    *table = grown;
}

void msv_queues_clear(msv_queues *table) {
    msv_free(table->buckets);
    *table = (msv_queues){0};
}

msv_entry *msv_queues_any(const msv_queues *table) {
    for (size_t i = 0; table->keys && i <= table->mask; i++)
        if (bucket_at(table, i))
            return bucket_at(table, i);
    return NULL;
}

void msv_queues_visit(const msv_queues *table, void (*visit)(const msv_entry *entry, void *state),
                      void *state) {
    for (size_t i = 0; table->keys && i <= table->mask; i++)
        for (const msv_entry *first = bucket_at(table, i); first; first = first->chain) {
            visit(first, state);
            MSV_LIST_EACH (node, &first->alike)
                visit(MSV_CONTAINER(node, msv_entry, alike), state);
        }
}
