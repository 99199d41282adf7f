/* A progress thread never runs the program's allocator. It takes its blocks from the C library and lists
 * them, and leaves the program's blocks for another thread to free. */
#include "base/memory.h"

#include "base/compiler.h"
#include "base/thread.h"
#include "base/tree.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ELEMENT_ALIGNMENT = 4096 };

static msv_allocator programs; /* zeros for the C library's */

/* It lies just before its block, whose address is the key. */
typedef struct listed {
    msv_tree in_tree;
    void *start;
} listed;

static struct {
    pthread_mutex_t lock;
    msv_tree *blocks;
    atomic_size_t count;
    void *_Atomic to_free; /* each opens with the address of the next */
} background = {.lock = PTHREAD_MUTEX_INITIALIZER};

void msv_set_allocator(const msv_allocator *allocator) {
    msv_memory_catch_up();
    programs = allocator ? *allocator : (msv_allocator){0};
}

static void *libc_allocate(size_t bytes, size_t alignment) {
    void *block = NULL;
    if (alignment == _Alignof(max_align_t))
        return malloc(bytes);
    return posix_memalign(&block, alignment, bytes) == 0 ? block : NULL;
}

static void lock_list(void) {
    (void)pthread_mutex_lock(&background.lock);
}

static void unlock_list(void) {
    (void)pthread_mutex_unlock(&background.lock);
}

static void guard_against_fork(void) {
    (void)pthread_atfork(lock_list, unlock_list, unlock_list);
}

static void *allocate_listed(size_t bytes, size_t alignment) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, guard_against_fork);
    const size_t before = msv_round_up(sizeof(listed), alignment);
    char *start = libc_allocate(before + bytes, alignment);
    if (!start)
        return NULL;
    listed *entry = (listed *)(void *)(start + before) - 1;
    *entry = (listed){.in_tree.key = (uintptr_t)(start + before), .start = start};
    lock_list();
    msv_tree_insert(&background.blocks, &entry->in_tree);
    background.count++;
    unlock_list();
    return start + before;
}

static listed *find_listed(const void *block, bool removes) {
    if (MSV_LIKELY(!atomic_load_explicit(&background.count, memory_order_relaxed)))
        return NULL;
    lock_list();
    msv_tree *node = msv_tree_next(background.blocks, (uintptr_t)block, NULL);
    node = node && node->key == (uintptr_t)block ? node : NULL;
    if (node && removes) {
        msv_tree_remove(&background.blocks, node);
        background.count--;
    }
    unlock_list();
    return (listed *)node;
}

bool msv_memory_is_borrowed(const void *block) {
    return find_listed(block, false);
}

void msv_memory_catch_up(void) {
    if (MSV_LIKELY(!atomic_load_explicit(&background.to_free, memory_order_relaxed)))
        return;
    for (void *block = atomic_exchange(&background.to_free, NULL), *next = NULL; block; block = next) {
        next = *(void **)block;
        msv_free(block);
    }
}

void msv_free(void *block) {
    if (!block)
        return;
    const listed *entry = find_listed(block, true);
    if (entry || !programs.release) {
        free(entry ? entry->start : block);
    } else if (msv_in_background) {
        void *first = background.to_free;
        do
            *(void **)block = first;
        while (!atomic_compare_exchange_weak(&background.to_free, &first, block));
    } else {
        programs.release(block, programs.context);
        msv_memory_catch_up();
    }
}

void *msv_allocate_aligned(size_t bytes, size_t alignment) {
    if (bytes > PTRDIFF_MAX)
        return NULL;
    bytes = msv_max_size(bytes, sizeof(void *));
    alignment = msv_max_size(alignment, _Alignof(max_align_t));
    if (!programs.allocate)
        return libc_allocate(bytes, alignment);
    return msv_in_background ? allocate_listed(bytes, alignment)
                             : programs.allocate(bytes, alignment, programs.context);
}

void *msv_allocate(size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes))
        return NULL;
    /* An element's alignment divides its size. */
    return msv_allocate_aligned(bytes, msv_min_size(size & -size, MAX_ELEMENT_ALIGNMENT));
}

void *msv_allocate_zeroed(size_t count, size_t size) {
    void *block = msv_allocate(count, size);
    return block ? memset(block, 0, count * size) : NULL;
}

static bool reallocate(msv_any_vec *vector, size_t element_size, size_t capacity) {
    void *data = msv_allocate(capacity, element_size);
    if (!data)
        return false;
    if (vector->len)
        memcpy(data, vector->data, vector->len * element_size);
    msv_free(vector->data);
    vector->data = data;
    vector->cap = capacity;
    return true;
}

bool msv_vec_make_room(void *vector, size_t element_size, size_t capacity) {
    msv_any_vec *any = vector;
    return capacity <= any->cap || reallocate(any, element_size, msv_max_size(capacity, 2 * any->cap));
}

void msv_vec_release(void *vector) {
    msv_any_vec *any = vector;
    msv_free(any->data);
    *any = (msv_any_vec){0};
}
