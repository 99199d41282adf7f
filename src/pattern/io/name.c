#include "pattern/io/name.h"

#include "base/compiler.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

msv_name msv_name_of(const char *text) {
    return (msv_name){text, strlen(text)};
}

msv_name msv_name_stem(msv_name name) {
    const size_t suffix = strlen(MSV_NAME_SUFFIX);
    if (name.length >= suffix && memcmp(name.text + name.length - suffix, MSV_NAME_SUFFIX, suffix) == 0)
        name.length -= suffix;
    return name;
}

int msv_name_compare(msv_name a, msv_name b) {
    const int order = memcmp(a.text, b.text, msv_min_size(a.length, b.length));
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

/* Gives the length of the character at `at`, or 0 if there is none. The C library decodes only in the
 * program's locale. */
static size_t decode(msv_name name, size_t at, uint32_t *character) {
    static const uint32_t min_of_length[] = {0, 1, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)name.text + at;
    size_t length = 1;
    *character = bytes[0];
    if (bytes[0] >= 0x80) {
        length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
        if (length < 2 || length > 4 || length > name.length - at)
            return 0;
        *character &= 0x7FU >> length;
    }
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *character = *character << 6 | (bytes[i] & 0x3FU);
    }
    const bool is_surrogate = *character >= 0xD800 && *character <= 0xDFFF;
    return *character >= min_of_length[length] && *character <= 0x10FFFF && !is_surrogate ? length : 0;
}

bool msv_name_is_text(msv_name name) {
    uint32_t character = 0;
    for (size_t at = 0, length = 0; at < name.length; at += length) {
        length = decode(name, at, &character);
        if (!length)
            return false;
    }
    return true;
}

msv_name_text msv_name_escape(msv_name name) {
    msv_name_text shown = {""};
    size_t at = 0;
    size_t used = 0;
    while (at < name.length && used + sizeof "\\xNN..." <= sizeof shown.text) {
        uint32_t character = 0;
        const size_t length = decode(name, at, &character);
        if (length && character >= ' ' && (character < 0x7F || character > 0x9F)) {
            memcpy(shown.text + used, name.text + at, length);
            used += length;
            at += length;
        } else {
            used += (size_t)snprintf(shown.text + used, sizeof "\\xNN", "\\x%02x",
                                     (unsigned char)name.text[at++]);
        }
    }
    if (at < name.length)
        memcpy(shown.text + used, "...", sizeof "...");
    return shown;
}
