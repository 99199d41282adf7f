/* Shared memory, batches and MPI's temporaries are aligned as by malloc, which may be too little for an
 * element that holds SIMD vectors. */
#include "base/compiler.h"
#include "base/memory.h"
#include "data/reduce/reduce.h"

enum { LOCAL_BYTES = 4096 };

void msv_combine_aligned(const msv_reducer *reducer, const void *left, void *right, size_t count) {
    _Alignas(LOCAL_BYTES) char local[2 * LOCAL_BYTES];
    const size_t size = reducer->size;
    const size_t piece = size <= LOCAL_BYTES ? LOCAL_BYTES / size * size : size;
    char *room = size <= LOCAL_BYTES ? local : msv_allocate(2, size);
    /* An operator cannot fail, and few elements need the alignment that their size allows. */
    if (!room) {
        reducer->combine(left, right, count, reducer->context);
        return;
    }
    for (size_t done = 0; done < count * size; done += piece) {
        const size_t bytes = msv_min_size(piece, count * size - done);
        reducer->combine(memcpy(room, (const char *)left + done, bytes),
                         memcpy(room + piece, (char *)right + done, bytes), bytes / size, reducer->context);
        memcpy((char *)right + done, room + piece, bytes);
    }
    if (room != local)
        msv_free(room);
}
