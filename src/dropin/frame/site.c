#include "dropin/frame/site.h"

#include "base/memory.h"

#include <link.h>
#include <stdio.h>
#include <unistd.h>
#include <unwind.h>

enum {
    WINDOW_BYTES = 1 << MSV_LINE_BITS,
    PATH_END = 96,
    KNOWN_FRAMES = 1024,
    MAX_FRAME = 4096,
    MAX_HOPS = 16
};

static const msv_code_window unknown = {.file = "?"};
const msv_code_window *_Atomic msv_latest_window = &unknown;

/* Windows and frames are only ever added, so readers need no lock. */
static const msv_code_window *_Atomic windows;

static char program[PATH_MAX];

static void find_program(void) {
    (void)!readlink("/proc/self/exe", program, sizeof program - 1);
}

static const char *path_of(const struct dl_phdr_info *binary) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, find_program);
    return binary->dlpi_name[0] ? binary->dlpi_name : program;
}

static int match_ending(struct dl_phdr_info *binary, size_t size, void *state) {
    (void)size;
    const char **end = state;
    const char *path = path_of(binary);
    if (strlen(path) < strlen(*end) || strcmp(path + strlen(path) - strlen(*end), *end) != 0)
        return 0;
    *end = path;
    return 1;
}

const char *msv_binary_ending(const char *end) {
    return dl_iterate_phdr(match_ending, &end) ? end : NULL;
}

/* Fills in the window around its `start`, if that lies in this binary. */
static int describe_window(struct dl_phdr_info *binary, size_t size, void *state) {
    (void)size;
    msv_code_window *window = state;
    const uintptr_t offset = window->start - binary->dlpi_addr;
    for (const ElfW(Phdr) *segment = binary->dlpi_phdr; segment < binary->dlpi_phdr + binary->dlpi_phnum;
         segment++) {
        if (segment->p_type != PT_LOAD || offset - segment->p_vaddr >= segment->p_memsz)
            continue;
        const uintptr_t origin = offset / WINDOW_BYTES * WINDOW_BYTES;
        const uintptr_t low = msv_max_size(origin, segment->p_vaddr);
        const char *path = path_of(binary);
        const char *name = strrchr(path, '/');
        window->origin = binary->dlpi_addr + origin;
        window->start = binary->dlpi_addr + low;
        window->bytes = msv_min_size(origin + WINDOW_BYTES, segment->p_vaddr + segment->p_memsz) - low;
        window->is_mpi = name && strncmp(name, "/libmpi", strlen("/libmpi")) == 0;
        (void)snprintf(window->file, sizeof window->file, "%c%s%c%u", MSV_SITE_OPEN,
                       path + strlen(path) - msv_min_size(strlen(path), PATH_END), MSV_SITE_CLOSE,
                       (unsigned)(origin / WINDOW_BYTES));
        return 1;
    }
    return 0;
}

static const msv_code_window *known_window(uintptr_t address) {
    const msv_code_window *window = windows;
    while (window && address - window->start >= window->bytes)
        window = window->next;
    return window;
}

/* Code that lies in no binary, as a JIT compiler's, gets a window without a name. */
static const msv_code_window *window_of(uintptr_t address) {
    const msv_code_window *known = known_window(address);
    msv_code_window *made = known ? NULL : msv_allocate(1, sizeof *made);
    if (!made)
        return known ? known : &unknown;
    *made = (msv_code_window){.start = address, .file = "?", .next = windows};
    if (!dl_iterate_phdr(describe_window, made)) {
        made->start = made->origin = address / MAX_FRAME * MAX_FRAME;
        made->bytes = MAX_FRAME;
    }
    while (!atomic_compare_exchange_weak(&windows, &made->next, made)) {
    }
    return made;
}

/* ---- Through MPI's own frames. Unwinding takes longer than a message does, so it runs once for each place
 * in MPI that calls, and notes where that frame keeps its return address. ---- */

typedef struct frame {
    uintptr_t address;
    size_t bytes, link; /* from its stack pointer: to its caller's, and to the return address */
} frame;

static const frame *_Atomic frames[KNOWN_FRAMES];

/* The frame's place in the table, or else a free one; or NULL. */
static const frame *_Atomic *place_of(uintptr_t address) {
    for (size_t probe = 0; probe < MAX_HOPS; probe++) {
        const frame *_Atomic *place = &frames[(address + probe) % KNOWN_FRAMES];
        const frame *known = *place;
        if (!known || known->address == address)
            return place;
    }
    return NULL;
}

/* A sanitizer guards the gaps between a frame's variables. */
__attribute__((no_sanitize("address"))) static uintptr_t word_at(const char *stack, size_t offset) {
    return *(const uintptr_t *)(const void *)(stack + offset);
}

static void note_frame(uintptr_t address, const char *stack, size_t bytes, uintptr_t caller) {
    size_t end = bytes <= MAX_FRAME ? bytes : 0;
    while (end >= sizeof caller && word_at(stack, end - sizeof caller) != caller)
        end -= sizeof caller;
    const frame *_Atomic *place = end >= sizeof caller ? place_of(address) : NULL;
    frame *made = place && !*place ? msv_allocate(1, sizeof *made) : NULL;
    if (!made)
        return;
    *made = (frame){address, bytes, end - sizeof caller};
    const frame *none = NULL;
    if (!atomic_compare_exchange_strong(place, &none, made))
        msv_free(made);
}

typedef struct unwinding {
    uintptr_t address;
    const char *stack;
    bool has_begun; /* the frames before that are the drop-in's */
} unwinding;

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *state) {
    unwinding *at = state;
    const uintptr_t address = _Unwind_GetIP(context);
    const size_t bytes = _Unwind_GetCFA(context) - (uintptr_t)at->stack;
    if (!at->has_begun) {
        at->has_begun = address == at->address;
        return _URC_NO_REASON;
    }
    if (address == 0)
        return _URC_END_OF_STACK;
    note_frame(at->address, at->stack, bytes, address);
    at->address = address;
    at->stack += bytes;
    return window_of(address)->is_mpi ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Gives 0 if a frame is new, or has had another size this time. */
static uintptr_t skip_known_frames(uintptr_t address, const char *stack) {
    for (int hops = 0; hops < MAX_HOPS; hops++) {
        const frame *_Atomic *place = place_of(address);
        const frame *known = place ? *place : NULL;
        if (!known || known->address != address)
            return 0;
        address = word_at(stack, known->link);
        stack += known->bytes;
        const msv_code_window *window = known_window(address);
        if (!window || !window->is_mpi)
            return window ? address : 0;
    }
    return 0;
}

msv_site msv_site_find(uintptr_t address, const char *stack) {
    if (window_of(address)->is_mpi) {
        unwinding at = {address, stack, false};
        address = skip_known_frames(address, stack);
        if (address == 0) {
            (void)_Unwind_Backtrace(visit_frame, &at);
            address = at.address;
        }
    }
    const msv_code_window *window = window_of(address);
    if (!window->is_mpi)
        atomic_store_explicit(&msv_latest_window, window, memory_order_release);
    return (msv_site){window->file, (int)((address - window->origin) % WINDOW_BYTES)};
}
