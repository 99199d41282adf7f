/* After the magic string, the version and a length comes a Python literal:
 *
 *     {'descr': '<f8', 'fortran_order': False, 'shape': (600, 800), }
 */
#include "pattern/io/npy_header.h"

#include "data/type.h"

#include <stdio.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC = sizeof magic - 1, ALIGNMENT = 64, MAX_SHOWN = 40 };

#define NATIVE (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')
#define FOREIGN (NATIVE == '<' ? '>' : '<')

/* NumPy's letter for each kind. */
static const char letters[] = {
    [MSV_KIND_BYTES] = 'V',    [MSV_KIND_OPAQUE] = 'V', [MSV_KIND_BOOL] = 'b',   [MSV_KIND_SIGNED] = 'i',
    [MSV_KIND_UNSIGNED] = 'u', [MSV_KIND_REAL] = 'f',   [MSV_KIND_COMPLEX] = 'c'};

/* ---- Python's literals ---- */

typedef struct reader {
    const char *start, *at, *end;
    msv_problem *problem;
} reader;

static bool expected(const reader *r, const char *what) {
    return msv_problem_set(r->problem, "its header is damaged: %s should stand at byte %td", what,
                           r->at - r->start);
}

/* The next character that is not blank, or 0 at the end. */
static char peek(reader *r) {
    while (r->at < r->end && (*r->at == ' ' || (*r->at >= '\t' && *r->at <= '\r')))
        r->at++;
    return r->at < r->end ? *r->at : '\0';
}

static bool take(reader *r, const char *token) {
    const size_t length = strlen(token);
    if (!peek(r) || (size_t)(r->end - r->at) < length || memcmp(r->at, token, length) != 0)
        return false;
    r->at += length;
    return true;
}

static bool need(reader *r, const char *token) {
    char quoted[8];
    if (take(r, token))
        return true;
    (void)snprintf(quoted, sizeof quoted, "'%s'", token);
    return expected(r, quoted);
}

/* After an item, comes a comma or the end of its list. */
static bool end_item(reader *r, char closing) {
    return peek(r) == closing || need(r, ",");
}

/* Returns a reader of what stands between the quotes. */
static bool read_string(reader *r, reader *content) {
    const char quote = peek(r);
    *content = *r;
    if (quote != '\'' && quote != '"')
        return expected(r, "a string");
    content->at = ++r->at;
    while (r->at < r->end && *r->at != quote)
        r->at += *r->at == '\\' && r->end - r->at > 1 ? 2 : 1;
    if (r->at == r->end)
        return expected(r, "a closing quote");
    content->end = r->at++;
    return true;
}

static bool is(reader content, const char *word) {
    const size_t length = strlen(word);
    return (size_t)(content.end - content.at) == length && memcmp(content.at, word, length) == 0;
}

static bool too_large(const reader *r) {
    return msv_problem_set(r->problem, "its header gives a size too large to be true, before byte %td",
                           r->at - r->start);
}

static bool multiply(const reader *r, size_t *product, size_t factor) {
    return (!__builtin_mul_overflow(*product, factor, product) && *product <= PTRDIFF_MAX) || too_large(r);
}

static bool at_digit(const reader *r) {
    return r->at < r->end && *r->at >= '0' && *r->at <= '9';
}

static bool read_number(reader *r, size_t *value) {
    *value = 0;
    if (!peek(r) || !at_digit(r))
        return expected(r, "a number of 0 or more");
    for (; at_digit(r); r->at++) {
        if (!multiply(r, value, 10))
            return false;
        *value += (size_t)(*r->at - '0');
    }
    (void)take(r, "L"); /* as Python 2 wrote it */
    return true;
}

static bool read_shape(reader *r, size_t *shape, int *dims) {
    *dims = 0;
    if (!need(r, "("))
        return false;
    while (!take(r, ")")) {
        if (*dims == MSV_MOST_DIMS)
            return msv_problem_set(r->problem, "it has more than %d axes", MSV_MOST_DIMS);
        if (!read_number(r, &shape[(*dims)++]) || !end_item(r, ')'))
            return false;
    }
    return true;
}

/* ---- Types ---- */

typedef struct element {
    msv_kind kind;
    size_t size, swap;
} element;

static bool unknown_type(reader text) {
    char shown[MAX_SHOWN + 1] = "";
    for (int i = 0; i < MAX_SHOWN && i < text.end - text.at; i++)
        shown[i] = text.at[i] >= ' ' && text.at[i] <= '~' ? text.at[i] : '?';
    return msv_problem_set(text.problem, "its element type '%s' is not one of NumPy's", shown);
}

/* As in '<f8', '|S12' or '<M8[ns]'. */
static bool read_type_code(reader text, element *type) {
    reader r = text;
    char order = '=';
    if (r.at < r.end && *r.at && strchr("<>|=", *r.at))
        order = *r.at++;
    const char letter = r.at < r.end ? *r.at++ : '\0';
    if (letter == 'O')
        return msv_problem_set(r.problem, "it holds pickled Python objects");
    if (!letter || !strchr("biufcVSUmM", letter) || !at_digit(&r))
        return unknown_type(text);
    if (!read_number(&r, &type->size) || (letter == 'U' && !multiply(&r, &type->size, 4)))
        return false;
    const bool is_time = letter == 'm' || letter == 'M';
    if (r.at != r.end && !(is_time && *r.at == '['))
        return unknown_type(text);

    type->kind = MSV_KIND_OPAQUE;
    for (msv_kind kind = MSV_KIND_BOOL; kind <= MSV_KIND_COMPLEX; kind++)
        if (letters[kind] == letter && msv_scalar_of(msv_type_make(kind, type->size)) != MSV_NOT_SCALAR)
            type->kind = kind;
    size_t run = type->size;
    if (letter == 'c')
        run = type->size / 2;
    else if (letter == 'U')
        run = 4;
    else if (letter == 'V' || letter == 'S')
        run = 1;
    if (letter == 'c' && type->size % 2)
        return unknown_type(text);
    type->swap = order == FOREIGN && run > 1 ? run : 0;
    return true;
}

static bool read_type(reader *r, element *type, int depth);

/* A title may be any Python object. This steps over it, up to the comma that follows. */
static bool skip_title(reader *r) {
    reader content;
    for (size_t open = 0; open || peek(r) != ',';) {
        const char next = peek(r);
        if (next == '\'' || next == '"') {
            if (!read_string(r, &content))
                return false;
            continue;
        }
        const bool closes = next == ')' || next == ']' || next == '}';
        if (!next || (closes && !open))
            return expected(r, "','");
        open = open + (next == '(' || next == '[' || next == '{') - closes;
        r->at++;
    }
    return true;
}

/* name, or (title, name). */
static bool read_name(reader *r) {
    reader name;
    if (!take(r, "("))
        return read_string(r, &name);
    return skip_title(r) && need(r, ",") && read_string(r, &name) && end_item(r, ')') && need(r, ")");
}

/* The end of a field or a subarray: "type)" or "type, shape)". The shape may be a bare number, and its axes
 * are not limited, since only their product counts. */
static bool read_shaped_type(reader *r, element *type, int depth) {
    if (!read_type(r, type, depth) || !end_item(r, ')'))
        return false;
    if (peek(r) == '{')
        return msv_problem_set(r->problem, "its records have metadata, which NumPy cannot read back either");
    const bool is_tuple = take(r, "(");
    while (!take(r, ")")) {
        size_t length = 0;
        if (!read_number(r, &length) || !multiply(r, &type->size, length) || !end_item(r, ')'))
            return false;
    }
    return !is_tuple || (end_item(r, ')') && need(r, ")"));
}

/* NumPy lists the padding as fields too. */
static bool read_fields(reader *r, element *record, int depth) {
    while (!take(r, "]")) {
        element field;
        if (!need(r, "(") || !read_name(r) || !need(r, ",") || !read_shaped_type(r, &field, depth) ||
            !end_item(r, ']'))
            return false;
        if (field.swap)
            return msv_problem_set(r->problem, "its records have fields in the other byte order");
        if (__builtin_add_overflow(record->size, field.size, &record->size))
            return too_large(r);
    }
    return true;
}

/* A code, a list of fields, or within a field a subarray: (type, shape). */
static bool read_type(reader *r, element *type, int depth) {
    reader code;
    *type = (element){.kind = MSV_KIND_OPAQUE};
    const bool is_record = take(r, "[");
    if (!is_record && !(depth > 0 && take(r, "(")))
        return read_string(r, &code) && read_type_code(code, type);
    if (depth == MSV_NPY_MAX_DEPTH)
        return msv_problem_set(r->problem, "its records are nested more than %d deep", MSV_NPY_MAX_DEPTH);
    return is_record ? read_fields(r, type, depth + 1) : read_shaped_type(r, type, depth + 1);
}

/* ---- The header ---- */

typedef enum key { DESCR, FORTRAN_ORDER, SHAPE, KEYS } key;
static const char *const key_names[KEYS] = {"descr", "fortran_order", "shape"};

static bool read_value(reader *r, key which, msv_npy_header *header) {
    if (which == SHAPE)
        return read_shape(r, header->shape, &header->dims);
    if (which == FORTRAN_ORDER) {
        header->fortran = take(r, "True");
        return header->fortran || take(r, "False") || expected(r, "True or False");
    }
    element type;
    if (!read_type(r, &type, 0))
        return false;
    header->type = msv_type_make(type.kind, type.size);
    header->swap = type.swap;
    return header->type.size || msv_problem_set(r->problem, "its elements have %zu bytes each", type.size);
}

static bool read_dictionary(reader *r, msv_npy_header *header) {
    bool seen[KEYS] = {false};
    if (!need(r, "{"))
        return false;
    while (!take(r, "}")) {
        reader name;
        if (!read_string(r, &name))
            return false;
        key which = DESCR;
        while (which < KEYS && !is(name, key_names[which]))
            which++;
        if (which == KEYS || seen[which])
            return expected(&name, "one each of descr, fortran_order and shape");
        seen[which] = true;
        if (!need(r, ":") || !read_value(r, which, header) || !end_item(r, '}'))
            return false;
    }
    for (key which = DESCR; which < KEYS; which++)
        if (!seen[which])
            return msv_problem_set(r->problem, "its header is damaged: it has no '%s'", key_names[which]);
    return (!peek(r) && r->at == r->end) || expected(r, "the end");
}

/* Version 1 gives the length in 2 bytes, and later ones in 4. */
static size_t prefix_bytes(const char *start) {
    return start[MAGIC] == 1 ? MAGIC + 4 : MAGIC + 6;
}

static bool ends_early(size_t available, msv_problem *problem) {
    return msv_problem_set(problem, "it is truncated: it ends inside its header, after %zu bytes", available);
}

bool msv_npy_length(const char *start, size_t available, size_t *length, msv_problem *problem) {
    const unsigned char *bytes = (const unsigned char *)start;
    if (available == 0)
        return msv_problem_set(problem, "it is empty");
    if (available >= 4 && memcmp(start, "PK\3\4", 4) == 0)
        return msv_problem_set(
            problem, "it is not a .npy file, but a ZIP archive as from numpy.savez, for msv_npz_load");
    if (memcmp(start, magic, msv_min_size(available, MAGIC)) != 0)
        return msv_problem_set(problem, "it is not a .npy file: it does not start with \\x93NUMPY");
    if (available < MSV_NPY_PREFIX)
        return ends_early(available, problem);
    if (bytes[MAGIC] < 1 || bytes[MAGIC] > 3 || bytes[MAGIC + 1] != 0)
        return msv_problem_set(problem, "its format version is %d.%d, and only 1.0, 2.0 and 3.0 are known",
                               bytes[MAGIC], bytes[MAGIC + 1]);
    size_t stated = 0;
    for (size_t i = prefix_bytes(start); i-- > MAGIC + 2;)
        stated = stated << 8 | bytes[i];
    if (stated > MSV_NPY_MAX_HEADER)
        return msv_problem_set(problem, "its header has %zu bytes, and the limit is %d", stated,
                               MSV_NPY_MAX_HEADER);
    *length = prefix_bytes(start) + stated;
    return true;
}

bool msv_npy_parse(const char *start, size_t available, msv_npy_header *header, msv_problem *problem) {
    *header = (msv_npy_header){0};
    if (!msv_npy_length(start, available, &header->offset, problem))
        return false;
    if (available < header->offset)
        return ends_early(available, problem);
    reader r = {start, start + prefix_bytes(start), start + header->offset, problem};
    if (!read_dictionary(&r, header))
        return false;
    bool is_empty = false;
    header->bytes = header->type.size;
    for (int axis = 0; axis < header->dims; axis++) {
        is_empty |= header->shape[axis] == 0;
        if (!multiply(&r, &header->bytes, msv_max_size(header->shape[axis], 1)))
            return false;
    }
    if (is_empty)
        header->bytes = 0;
    return true;
}

size_t msv_npy_format(char text[MSV_NPY_WRITTEN], msv_type type, int dims, const size_t *shape) {
    const char letter = letters[type.kind];
    size_t used = MAGIC + 4;
    used += (size_t)snprintf(text + used, MSV_NPY_WRITTEN - used,
                             "{'descr': '%c%c%u', 'fortran_order': False, 'shape': (",
                             letter == 'V' || type.size == 1 ? '|' : NATIVE, letter, (unsigned)type.size);
    for (int axis = 0; axis < dims; axis++)
        used += (size_t)snprintf(text + used, MSV_NPY_WRITTEN - used, "%s%zu", axis ? ", " : "", shape[axis]);
    used += (size_t)snprintf(text + used, MSV_NPY_WRITTEN - used, "%s), }", dims == 1 ? "," : "");

    const size_t length = msv_round_up(used + 1, ALIGNMENT);
    const size_t stated = length - (MAGIC + 4);
    const unsigned char version_and_length[] = {1, 0, (unsigned char)stated, (unsigned char)(stated >> 8)};
    memcpy(text, magic, MAGIC);
    memcpy(text + MAGIC, version_and_length, sizeof version_and_length);
    memset(text + used, ' ', length - used);
    text[length - 1] = '\n';
    return length;
}

MSV_INLINE void reverse_runs(char *data, size_t bytes, size_t run) {
    for (char *at = data; at < data + bytes; at += run) {
        for (size_t i = 0; i < run / 2; i++) {
            const char kept = at[i];
            at[i] = at[run - 1 - i];
            at[run - 1 - i] = kept;
        }
    }
}

void msv_npy_swap(char *data, size_t bytes, size_t run) {
    /* With a constant length, the compiler makes shuffles of it. */
    if (run == 8)
        reverse_runs(data, bytes, 8);
    else if (run == 4)
        reverse_runs(data, bytes, 4);
    else
        reverse_runs(data, bytes, run);
}
