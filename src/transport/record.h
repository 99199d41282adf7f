/* What a rank contributes to the step that opens every collective: its signature, and small data. */
#ifndef MSV_TRANSPORT_RECORD_H
#define MSV_TRANSPORT_RECORD_H

#include "base/compiler.h"
#include "data/type.h"

#include <stdatomic.h>
#include <string.h>

#define MSV_ANY_BYTES UINT64_MAX

typedef struct msv_signature {
    uint32_t operation;   /* with the operator above the low byte */
    int32_t root;         /* -1 where there is none */
    uint32_t fingerprint; /* of whatever else must be equal */
    msv_type_code type;
    uint64_t bytes; /* MSV_ANY_BYTES where this rank learns them, or ranks may differ */
} msv_signature;

/* A flag that one rank raises holds for all. */
enum {
    MSV_RECORD_FAILED = 1 << 0,    /* its own arguments or allocations failed */
    MSV_RECORD_MISMATCH = 1 << 1,  /* signatures differ */
    MSV_RECORD_NO_DATA = 1 << 2,   /* its data did not fit */
    MSV_RECORD_NO_COUNTS = 1 << 3, /* nor did its counts */
    MSV_RECORD_POLLS = 1 << 4,     /* it may not block inside MPI, and may leave before peers are done */
    MSV_RECORD_RETURNS = 1 << 5,   /* an error would not end the job */
    MSV_RECORD_LEAVES = 1 << 8,    /* it has not waited for all ranks; its call site comes along */
    MSV_RECORD_FREES = 1 << 6,     /* it closes the communicator for good */
    MSV_RECORD_APART = 1 << 7      /* it is not in place, and MPI works in place only if all ranks are */
};

/* Whose data a rank needs. */
typedef enum msv_flow {
    MSV_FLOW_ALL,
    MSV_FLOW_FROM_ROOT,
    MSV_FLOW_TO_ROOT,
    MSV_FLOW_UPWARD, /* that of the lower ranks */
    MSV_FLOW_NONE
} msv_flow;

/* Where few ranks read each payload, a flat communicator carries the wide capacity. */
enum { MSV_RECORD_INLINE = 32, MSV_RECORD_CAPACITY = 2240, MSV_WIDE_CAPACITY = 2 * MSV_RECORD_CAPACITY };

/* A record as it lies in shared memory: one line, which peers poll. */
typedef struct msv_cell {
    _Alignas(MSV_LINE) _Atomic uint32_t round; /* written last */
    uint16_t flags;
    uint16_t length;
    msv_signature signature;
    union {
        char inline_data[MSV_RECORD_INLINE];
        int32_t offset; /* of a longer payload, from the cell */
    };
} msv_cell;

MSV_INLINE const char *msv_cell_payload(const msv_cell *cell) {
    return cell->length <= MSV_RECORD_INLINE ? cell->inline_data : (const char *)cell + cell->offset;
}

enum { MSV_SITE_NAME = 32, MSV_SITE_FILE = 128 };

typedef struct msv_site_text {
    int32_t line;
    char text[MSV_SITE_NAME + MSV_SITE_FILE]; /* the call's name, and then its file's */
} msv_site_text;

/* Copies as much of a string's end as fits, and gives the bytes written. */
static inline size_t msv_copy_tail(char *to, const char *text, size_t capacity) {
    const size_t whole = strlen(text) + 1;
    const size_t bytes = msv_min_size(whole, capacity);
    memcpy(to, text + whole - bytes, bytes);
    return bytes;
}

/* Gives the bytes that it has used. */
static inline size_t msv_site_text_write(msv_site_text *to, const char *name, const msv_site *site) {
    to->line = site->line;
    const size_t name_bytes = msv_copy_tail(to->text, name, MSV_SITE_NAME);
    return offsetof(msv_site_text, text) + name_bytes +
           msv_copy_tail(to->text + name_bytes, site->file ? site->file : "?", MSV_SITE_FILE);
}

/* Field by field, as it was written. A wider load would wait for all earlier stores, and so for a post to
 * reach another core. */
MSV_INLINE msv_signature msv_signature_copy(const volatile msv_signature *from) {
    return (msv_signature){from->operation, from->root, from->fingerprint, from->type, from->bytes};
}

/* Fills the wildcards of `into`, and says whether the two agree. */
MSV_INLINE bool msv_signature_merge(msv_signature *into, const msv_signature *other) {
    const bool alike = into->operation == other->operation && into->root == other->root &&
                       into->fingerprint == other->fingerprint;
    if (MSV_LIKELY(into->type == other->type && into->bytes == other->bytes))
        return alike;
    if (into->type == 0)
        into->type = other->type;
    if (into->bytes == MSV_ANY_BYTES)
        into->bytes = other->bytes;
    return alike && msv_codes_match(into->type, other->type) &&
           (other->bytes == MSV_ANY_BYTES || into->bytes == other->bytes);
}

#endif
