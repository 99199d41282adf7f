/* Spelling sites out, with elfutils. */
#include "base/error.h"
#include "base/memory.h"
#include "dropin/frame/site.h"

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { SITE_TEXT = 256 };

/* It stays open for the next site of one report. */
typedef struct binary {
    char path[sizeof((msv_code_window){0}.file)];
    Dwfl *session;
    Dwfl_Module *module; /* NULL if it cannot be read */
} binary;

static void open_binary(binary *opened, const char *path, size_t length) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    if (strlen(opened->path) == length && strncmp(opened->path, path, length) == 0)
        return;
    (void)snprintf(opened->path, sizeof opened->path, "%.*s", (int)length, path);
    /* Another rank may run a binary that this one has not loaded. */
    const char *loaded = msv_binary_ending(opened->path);
    dwfl_end(opened->session);
    opened->session = dwfl_begin(&callbacks);
    opened->module = dwfl_report_elf(opened->session, "", loaded ? loaded : opened->path, -1, 0, true);
    (void)dwfl_report_end(opened->session, NULL, NULL);
}

/* Unit by unit, since Clang writes no index of addresses. */
static bool append_line(Dwfl_Module *module, Dwarf_Addr address, char *text, size_t capacity) {
    Dwarf_Addr bias = 0;
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(module, unit, &bias));) {
        Dwarf_Line *line =
            dwarf_haspc(unit, address - bias) > 0 ? dwarf_getsrc_die(unit, address - bias) : NULL;
        const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
        int number = 0;
        if (file && dwarf_lineno(line, &number) == 0 && number > 0) {
            msv_text_append(text, capacity, "%s:%d",
                            file + strlen(file) - msv_min_size(strlen(file), SITE_TEXT - 16), number);
            return true;
        }
    }
    return false;
}

static bool append_function(Dwfl_Module *module, Dwarf_Addr address, char *text, size_t capacity) {
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
    if (!name || offset >= symbol.st_size)
        return false;
    /* A program with such names has the C++ library. */
    const union {
        void *found;
        char *(*call)(const char *, char *, size_t *, int *);
    } demangle = {strncmp(name, "_Z", 2) == 0 ? dlsym(RTLD_DEFAULT, "__cxa_demangle") : NULL};
    char *plain = demangle.call ? demangle.call(name, NULL, NULL, &(int){0}) : NULL;
    msv_text_append(text, capacity, "%.*s+0x%" PRIx64, SITE_TEXT - 32, plain ? plain : name,
                    (uint64_t)offset + 1);
    free(plain);
    return true;
}

/* Appends the site that opens `rest`, and gives what follows it. A long text may have been cut within it. */
static const char *append_site(binary *opened, const char *rest, char *text, size_t capacity) {
    const char *path = rest + 1;
    const size_t length = strcspn(path, (const char[]){MSV_SITE_CLOSE, '\n', '\0'});
    char *end = msv_unconst(path + length);
    const uint64_t window = *end == MSV_SITE_CLOSE ? strtoull(end + 1, &end, 10) : 0;
    if (*end != ':') {
        msv_text_append(text, capacity, "?");
        return end;
    }
    const uint64_t after_call = window << MSV_LINE_BITS | strtoull(end + 1, &end, 10);
    open_binary(opened, path, length);
    if (!opened->module || !(append_line(opened->module, after_call - 1, text, capacity) ||
                             append_function(opened->module, after_call - 1, text, capacity)))
        msv_text_append(text, capacity, "%s+0x%" PRIx64, opened->path, after_call);
    return end;
}

void msv_write_with_lines(const char *text) {
    size_t capacity = strlen(text) + 1;
    for (const char *site = text; (site = strchr(site, MSV_SITE_OPEN)); site++)
        capacity += SITE_TEXT;
    char *whole = msv_allocate_zeroed(capacity, 1);
    binary opened = {0};
    for (const char *rest = text; whole && *rest;) {
        const char *site = strchrnul(rest, MSV_SITE_OPEN);
        msv_text_append(whole, capacity, "%.*s", (int)(site - rest), rest);
        rest = *site ? append_site(&opened, site, whole, capacity) : site;
    }
    dwfl_end(opened.session);
    msv_write_line(whole ? whole : text);
    msv_free(whole);
}
