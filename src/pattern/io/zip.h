/* The records of a ZIP archive, as far as .npz files need them. Nothing here touches a file.
 *
 *     | local header | member | local header | member | ... | directory, a record for each | end |
 *
 * Missive always writes Zip64, so that a small file takes the same code as a huge one. */
#ifndef MSV_PATTERN_IO_ZIP_H
#define MSV_PATTERN_IO_ZIP_H

#include "base/problem.h"
#include "pattern/io/name.h"

#include <stdint.h>

enum {
    MSV_ZIP_LOCAL = 30,              /* a local header, up to its name */
    MSV_ZIP_TAIL = 98 + 65535,       /* the end records, with the longest comment */
    MSV_ZIP_WRITTEN = 46 + 255 + 28, /* the longest record that Missive writes */
    MSV_ZIP_MAX_DIRECTORY = 64 << 20
};

typedef struct msv_zip_entry {
    msv_name name; /* with its suffix */
    size_t offset; /* of its local header */
    size_t bytes;  /* that it takes in the file, after that header */
    size_t unpacked;
    uint32_t checksum;
    uint16_t method, flags;
} msv_zip_entry;

typedef struct msv_zip_directory {
    size_t offset, bytes;
    size_t count; /* of its entries */
} msv_zip_directory;

/* ---- Reading. Each reads no more than it is given, whatever that holds. ---- */

/* `tail` is the last MSV_ZIP_TAIL bytes of a file of `size` bytes, or all of a shorter one. */
bool msv_zip_find_directory(const char *tail, size_t size, msv_zip_directory *directory,
                            msv_problem *problem);
/* Fills `directory->count` entries from its `records`, into which their names point. */
bool msv_zip_parse_directory(const char *records, const msv_zip_directory *directory, msv_zip_entry *entries,
                             msv_problem *problem);
/* Gives where a member starts, if it is stored as it is. `local` is the bytes at the entry's offset:
 * MSV_ZIP_LOCAL, and as many as its name has. */
bool msv_zip_locate(const char *local, const msv_zip_entry *entry, const msv_zip_directory *directory,
                    size_t *start, msv_problem *problem);

/* ---- Writing. Each gives the length, which no size or checksum changes. Names have up to 255 bytes. ---- */

size_t msv_zip_format_local(char record[MSV_ZIP_WRITTEN], const msv_zip_entry *entry);
size_t msv_zip_format_entry(char record[MSV_ZIP_WRITTEN], const msv_zip_entry *entry);
size_t msv_zip_format_end(char record[MSV_ZIP_WRITTEN], const msv_zip_directory *directory);

#endif
