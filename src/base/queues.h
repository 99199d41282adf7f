/* A hash table of first-in, first-out queues, whose entries lie inside their owners. A bucket chains only the
 * first entry of each key, so a long queue slows no other. It starts as zeros, and adding never fails:
 * without memory to grow, chains just get longer. */
#ifndef MSV_BASE_QUEUES_H
#define MSV_BASE_QUEUES_H

#include "base/compiler.h"
#include "base/list.h"

#include <stdint.h>

typedef struct msv_entry {
    msv_list alike;          /* a circle of those with this key, with no head */
    struct msv_entry *chain; /* the next key's first entry; this entry itself unless it is a first */
    uint64_t key;
} msv_entry;

typedef struct msv_queues {
    msv_entry **buckets; /* NULL while `single` is the only one */
    msv_entry *single;
    uint32_t mask, keys;
} msv_queues;

void msv_queues_grow(msv_queues *table);
/* Frees the buckets, and forgets the entries. */
void msv_queues_clear(msv_queues *table);
void msv_queues_visit(const msv_queues *table, void (*visit)(const msv_entry *entry, void *state),
                      void *state);

/* Some entry, or NULL if it is empty. */
msv_entry *msv_queues_any(const msv_queues *table);

/* Where the first entry with that key is chained, or would be. */
MSV_INLINE msv_entry **msv_queues_find(msv_queues *table, uint64_t key) {
    /* Neighbouring keys get neighbouring buckets, which are likely to be in the cache. */
    const uint32_t hash = (uint32_t)key + (uint32_t)((key >> 3) * 0x9e3779b97f4a7c15U >> 32);
    msv_entry **place = table->buckets ? &table->buckets[hash & table->mask] : &table->single;
    while (*place && (*place)->key != key)
        place = &(*place)->chain;
    return place;
}

MSV_INLINE void msv_queues_add(msv_queues *table, msv_entry *entry, uint64_t key) {
    msv_entry **place = msv_queues_find(table, key);
    entry->key = key;
    if (*place) {
        entry->chain = entry;
        msv_list_append(&(*place)->alike, &entry->alike);
        return;
    }
    entry->chain = NULL;
    msv_list_init(&entry->alike);
    *place = entry;
    if (MSV_UNLIKELY(++table->keys > table->mask + 8))
        msv_queues_grow(table);
}

/* Removes the entry that msv_queues_find has found. */
MSV_INLINE msv_entry *msv_queues_take(msv_queues *table, msv_entry **place) {
    msv_entry *entry = *place;
    MSV_ASSERT(entry);
    if (MSV_LIKELY(msv_list_empty(&entry->alike))) {
        *place = entry->chain;
        table->keys--;
    } else {
        *place = MSV_CONTAINER(entry->alike.next, msv_entry, alike);
        (*place)->chain = entry->chain;
        msv_list_remove(&entry->alike);
    }
    return entry;
}

MSV_INLINE void msv_queues_remove(msv_queues *table, msv_entry *entry) {
    if (entry->chain == entry)
        msv_list_remove(&entry->alike);
    else
        (void)msv_queues_take(table, msv_queues_find(table, entry->key));
}

#endif
