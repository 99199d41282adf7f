/* The public calls that move or free a vector's storage. */
#include "ops/call/pins.h"

static bool reserve(const char *name, msv_any_vec *vector, size_t element_size, size_t capacity,
                    msv_site site) {
    if (capacity <= vector->cap)
        return true;
    msv_call call;
    msv_call_enter_alone(&call, name, site);
    const bool done = msv_vector_reserve(&call, vector, element_size, vector->len, capacity);
    msv_call_end(&call);
    return done;
}

bool msv_vec_reserve_at(void *vector, size_t element_size, size_t capacity, msv_site site) {
    return reserve("msv_vec_reserve", vector, element_size, capacity, site);
}

bool msv_vec_grow_at(void *vector, size_t element_size, msv_site site) {
    return reserve("msv_vec_push", vector, element_size, ((const msv_any_vec *)vector)->len + 1, site);
}

void msv_vec_free_at(void *vector, size_t element_size, msv_site site) {
    msv_call call;
    msv_call_enter_alone(&call, "msv_vec_free", site);
    (void)msv_vector_free(&call, vector, element_size);
    msv_call_end(&call);
}
