/* Call sites of a program that was compiled without Missive. A site's `file` names 4 MiB of a binary, and its
 * `line` is the offset within them, so that it travels between ranks as any other does. Debug information is
 * read only when a site is printed. */
#ifndef MSV_DROPIN_FRAME_SITE_H
#define MSV_DROPIN_FRAME_SITE_H

#include "ops/p2p/site.h"

/* Such a file reads MSV_SITE_OPEN, the binary's path or its end, MSV_SITE_CLOSE, and the window's number. */
#define MSV_SITE_OPEN '\036'
#define MSV_SITE_CLOSE '\037'

typedef struct msv_code_window {
    uintptr_t start, bytes;
    uintptr_t origin; /* the address of line 0 */
    bool is_mpi;      /* a part of MPI, such as its Fortran binding, whose own caller is the site */
    const struct msv_code_window *next;
    char file[112];
} msv_code_window;

/* The one that the latest site lay in. It is never part of MPI. */
extern const msv_code_window *_Atomic msv_latest_window;

msv_site msv_site_find(uintptr_t address, const char *stack);

/* Of a call that returns to `address`, and was made with the stack pointer at `stack`. */
MSV_INLINE msv_site msv_site_of(uintptr_t address, const char *stack) {
    const msv_code_window *window = atomic_load_explicit(&msv_latest_window, memory_order_acquire);
    return MSV_LIKELY(address - window->start < window->bytes)
               ? (msv_site){window->file, (int)(address - window->origin)}
               : msv_site_find(address, stack);
}

/* The whole path of the loaded binary whose path ends so, or NULL. */
const char *msv_binary_ending(const char *end);

/* Writes a report with its sites spelled out. */
void msv_write_with_lines(const char *text);

#endif
