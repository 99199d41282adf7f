#include "data/type.h"

#include <stdio.h>

static const struct {
    const char *name;
    msv_kind kind;
    size_t size;
} scalars[] = {
#define ROW(id, c_type, kind) {#c_type, kind, sizeof(c_type)},
    MSV_SCALAR_TYPES(ROW)
#undef ROW
};

msv_scalar_id msv_scalar_of(msv_type type) {
    int id = 0;
    while (id < MSV_NOT_SCALAR && (scalars[id].kind != type.kind || scalars[id].size != type.size))
        id++;
    return (msv_scalar_id)id;
}

msv_type_text msv_type_name(msv_type type) {
    msv_type_text name;
    const msv_scalar_id id = msv_scalar_of(type);
    if (id != MSV_NOT_SCALAR)
        (void)snprintf(name.text, sizeof name.text, "%s", scalars[id].name);
    else if (type.kind == MSV_KIND_BYTES)
        (void)snprintf(name.text, sizeof name.text, "byte");
    else
        (void)snprintf(name.text, sizeof name.text, "%u-byte struct", type.size);
    return name;
}

msv_type_text msv_amount_name(size_t bytes, msv_type type) {
    msv_type_text name;
    if (type.size == 0 || bytes % type.size != 0)
        type = MSV_BYTE_TYPE;
    (void)snprintf(name.text, sizeof name.text, "%zu x %.32s", bytes / type.size, msv_type_name(type).text);
    return name;
}
