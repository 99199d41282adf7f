/* The libFuzzer target of the .npy header's parser. */
#include "pattern/io/npy_header.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition) {
    if (!condition)
        abort();
}

/* A refusal has a printable cause, and whatever is accepted adds up and survives being written again. */
static void examine(const char *file, size_t size) {
    msv_npy_header header;
    msv_problem problem = {""};
    const bool accepted = msv_npy_parse(file, size, &header, &problem);
    require(accepted == !problem.text[0]);
    for (const char *letter = problem.text; *letter; letter++)
        require(*letter >= ' ' && *letter <= '~');
    if (!accepted)
        return;
    size_t bytes = header.type.size;
    require(bytes > 0 && header.offset <= size && header.dims <= MSV_MOST_DIMS);
    require(header.swap == 0 || bytes % header.swap == 0);
    for (int axis = 0; axis < header.dims; axis++)
        require(!__builtin_mul_overflow(bytes, header.shape[axis], &bytes));
    require(bytes == header.bytes);

    char text[MSV_NPY_WRITTEN];
    msv_npy_header again;
    require(
        msv_npy_parse(text, msv_npy_format(text, header.type, header.dims, header.shape), &again, &problem));
    require(again.type.kind == header.type.kind && again.type.size == header.type.size &&
            again.dims == header.dims && memcmp(again.shape, header.shape, sizeof again.shape) == 0);
}

/* The input is tried as a file, and as the dictionary after a right prefix, which few mutations would keep.
 */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    examine((const char *)data, size);
    const unsigned char prefix[MSV_NPY_PREFIX] = {
        0x93, 'N', 'U', 'M', 'P', 'Y', 3, 0, (uint8_t)size, (uint8_t)(size >> 8), (uint8_t)(size >> 16), 0};
    char *file = malloc(sizeof prefix + size);
    if (!file)
        return 0;
    memcpy(file, prefix, sizeof prefix);
    memcpy(file + sizeof prefix, data, size);
    examine(file, sizeof prefix + size);
    free(file);
    return 0;
}
