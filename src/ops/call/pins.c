#include "ops/call/pins.h"

typedef struct msv_pin {
    msv_tree in_tree;
    struct msv_pin *next; /* of the same operation */
    const msv_call *call;
    msv_pin_kind kind;
    char *retired; /* storage that a vector has left, which this pin keeps alive */
    size_t retired_bytes;
    size_t unit; /* of a vector that the progress thread has grown, or 0 */
} msv_pin;

struct msv_pinning {
    msv_active_op *active;
    bool failed;
};

static void add(msv_pinning *pinning, uintptr_t address, msv_pin_kind kind) {
    msv_active_op *active = pinning->active;
    msv_context *context = active->request->call->comm->context;
    msv_pin *pin = msv_pool_take(&context->pool, sizeof *pin);
    pinning->failed |= !pin;
    if (!pin)
        return;
    *pin =
        (msv_pin){.in_tree.key = address, .next = active->pins, .call = active->request->call, .kind = kind};
    msv_tree_insert(&context->pins[kind], &pin->in_tree);
    active->pins = pin;
}

/* Each call has its own proxy for a container, so the pin is the container's address. */
static const void *identity_of(const msv_call *call, const msv_any_vec *vector) {
    const msv_proxy *proxy = msv_proxy_of(call, vector);
    return proxy ? proxy->container : vector;
}

void msv_pin_vector(msv_pinning *pinning, const msv_any_vec *vector) {
    if (vector != &msv_no_proxy)
        add(pinning, (uintptr_t)identity_of(pinning->active->request->call, vector), MSV_PIN_FILLED);
}

void msv_pin_region(msv_pinning *pinning, const msv_region *region, msv_pin_kind kind) {
    if (region->bytes)
        add(pinning, msv_region_low(region), kind);
}

void msv_pin_buffer(msv_pinning *pinning, const msv_buffer *buffer, msv_pin_kind kind) {
    if (msv_buffer_is_vector(buffer))
        add(pinning, (uintptr_t)buffer->data, MSV_PIN_FILLED);
    else if (buffer->form == MSV_FORM_SPAN)
        msv_pin_region(pinning, &(msv_region){buffer->data, buffer->layout, buffer->count, MSV_BYTE_TYPE},
                       kind);
}

bool msv_pin_lies_in(const msv_buffer *source, const msv_buffer *vector) {
    if (source->form != MSV_FORM_SPAN || !vector->data)
        return false;
    const msv_any_vec storage = msv_vector_view(vector);
    const uintptr_t pin = msv_region_low(&(msv_region){.base = source->data, .layout = source->layout});
    return pin - (uintptr_t)storage.data < storage.cap * vector->count;
}

/* The first pin within `bytes` of `start`: of the operation that `call` began, or else of any other. */
static msv_pin *find(const msv_context *context, msv_pin_kind kind, const void *start, size_t bytes,
                     const msv_call *call, bool own) {
    msv_tree *node = msv_tree_next(context->pins[kind], (uintptr_t)start, NULL);
    for (; node && node->key - (uintptr_t)start < bytes;
         node = msv_tree_next(context->pins[kind], node->key, node)) {
        msv_pin *pin = MSV_CONTAINER(node, msv_pin, in_tree);
        const bool is_idle = kind == MSV_PIN_FILLED && pin->call->error;
        if ((pin->call == call) == own && !is_idle)
            return pin;
    }
    return NULL;
}

static void retire(msv_pin *keeper, char *storage, size_t bytes) {
    if (keeper) {
        keeper->retired = storage;
        keeper->retired_bytes = bytes;
    } else {
        msv_free(storage);
    }
}

/* Storage from the progress thread gives way to storage from the program's allocator, if that has any. */
static void repatriate(const msv_pin *pin) {
    msv_any_vec *vector = (msv_any_vec *)pin->in_tree.key; // NOLINT(performance-no-int-to-ptr)
    char *storage = msv_memory_is_borrowed(vector->data) ? msv_allocate(vector->cap, pin->unit) : NULL;
    if (!storage)
        return;
    msv_copy(storage, vector->data, vector->len * pin->unit);
    msv_free(vector->data);
    vector->data = storage;
}

void msv_pins_remove(msv_active_op *active) {
    msv_context *context = active->request->call->comm->context;
    while (active->pins) {
        msv_pin *pin = active->pins;
        active->pins = pin->next;
        if (pin->unit)
            repatriate(pin);
        msv_tree_remove(&context->pins[pin->kind], &pin->in_tree);
        retire(find(context, MSV_PIN_READ, pin->retired, pin->retired_bytes, active->request->call, false),
               pin->retired, pin->retired_bytes);
        msv_pool_give(&context->pool, pin, sizeof *pin);
    }
    active->is_pinned = false;
}

/* Operations are pinned in the order started, so those that are not yet come last. */
static bool pin_all(msv_context *context) {
    msv_list *node = &context->active;
    while (node->previous != &context->active &&
           !MSV_CONTAINER(node->previous, msv_active_op, in_context)->is_pinned)
        node = node->previous;
    for (; node != &context->active; node = node->next) {
        msv_pinning pinning = {.active = MSV_CONTAINER(node, msv_active_op, in_context)};
        pinning.active->pins = NULL;
        pinning.active->is_pinned = true;
        pinning.active->request->kind->list_buffers(pinning.active->request, &pinning);
        if (pinning.failed) {
            msv_pins_remove(pinning.active);
            return false;
        }
    }
    return true;
}

/* NULL if no operation is unfinished. */
static msv_context *busy_context(const msv_call *call) {
    msv_context *context = call->comm ? call->comm->context : call->context;
    return context && !msv_list_empty(&context->active) ? context : NULL;
}

static bool refuse(msv_call *call, const msv_pin *pin, const char *use) {
    char other[MSV_ERROR_TEXT / 4] = "";
    msv_call_describe(pin->call, other, sizeof other);
    return msv_call_fail(call, MSV_ERR_OVERLAP, "the vector is in use: %s %s, and has not been finished",
                         other, use);
}

/* Without memory for the pins it passes, and leaves the check to the sizing of the vector. */
bool msv_vector_claim(msv_call *call, const msv_any_vec *vector) {
    msv_context *context = busy_context(call);
    const msv_pin *other = context && pin_all(context)
                               ? find(context, MSV_PIN_FILLED, identity_of(call, vector), 1, call, false)
                               : NULL;
    return !other || refuse(call, other, "fills it");
}

static bool claim_surely(msv_call *call, const msv_any_vec *vector) {
    msv_context *context = busy_context(call);
    return !context || (pin_all(context) ? msv_vector_claim(call, vector)
                                         : msv_call_out_of_memory(call, sizeof(msv_pin)));
}

/* For storage that is to be left, or overwritten: finds another operation that still reads it. */
static bool find_reader_of(msv_call *call, const msv_any_vec *vector, const void *storage, size_t bytes,
                           msv_pin **reader) {
    const msv_context *context = busy_context(call);
    *reader = NULL;
    if (!context || !claim_surely(call, vector))
        return !context;
    const msv_pin *writer = find(context, MSV_PIN_WRITTEN, storage, bytes, call, false);
    *reader = find(context, MSV_PIN_READ, storage, bytes, call, false);
    return !writer || refuse(call, writer, "writes to its storage");
}

static bool find_reader(msv_call *call, const msv_any_vec *vector, size_t unit, msv_pin **reader) {
    return find_reader_of(call, vector, vector->data, vector->cap * unit, reader);
}

static bool no_memory_for(msv_call *call, size_t count, size_t unit) {
    return msv_call_fail(call, MSV_ERR_MEMORY, "out of memory for %zu elements of %zu bytes", count, unit);
}

/* Checks that no other operation uses a container's own storage. */
static bool claim_container(msv_call *call, const msv_proxy *proxy) {
    const msv_any_vec own = proxy->ops->view(proxy->container);
    msv_pin *reader = NULL;
    return find_reader_of(call, &proxy->vector, own.data, own.len * proxy->unit, &reader) &&
           (!reader || refuse(call, reader, "reads its storage, which only an msv_vec can leave behind"));
}

/* A request that is under way must not move what the container holds: a blocking call may be reading it, and
 * the progress thread does not run the program's allocator. */
static bool grow_container(msv_call *call, msv_proxy *proxy, size_t kept, size_t capacity, bool overwrites) {
    if (!(overwrites || msv_proxy_moves(proxy, capacity) ? claim_container(call, proxy)
                                                         : claim_surely(call, &proxy->vector)))
        return false;
    const msv_context *context = busy_context(call);
    const bool stages = msv_in_background || (context && proxy->vector.cap > 0 &&
                                              find(context, MSV_PIN_FILLED, proxy->container, 1, call, true));
    return capacity <= proxy->vector.cap || msv_proxy_grow(proxy, kept, capacity, stages) ||
           no_memory_for(call, capacity, proxy->unit);
}

/* An operation that grows a vector in the background keeps the old storage, which the blocking call that it
 * interrupts may be reading. */
static bool move(msv_call *call, msv_any_vec *vector, size_t unit, size_t kept, size_t capacity,
                 msv_pin *reader) {
    const msv_context *context = busy_context(call);
    msv_pin *own = context ? find(context, MSV_PIN_FILLED, vector, 1, call, true) : NULL;
    capacity = capacity <= vector->cap ? vector->cap : msv_max_size(capacity, 2 * vector->cap);
    char *storage = msv_allocate(capacity, unit);
    if (!storage)
        return no_memory_for(call, capacity, unit);
    msv_copy(storage, vector->data, kept * unit);
    retire(own && !own->retired ? own : reader, vector->data, vector->cap * unit);
    if (own && msv_in_background)
        own->unit = unit;
    vector->data = storage;
    vector->cap = capacity;
    return true;
}

bool msv_vector_reserve(msv_call *call, msv_any_vec *vector, size_t unit, size_t kept, size_t capacity) {
    msv_pin *reader = NULL;
    if (vector == &msv_no_proxy)
        return msv_call_out_of_memory(call, sizeof(msv_proxy));
    if (capacity <= vector->cap)
        return claim_surely(call, vector);
    msv_proxy *proxy = msv_proxy_of(call, vector);
    if (proxy)
        return grow_container(call, proxy, kept, capacity, false);
    return find_reader(call, vector, unit, &reader) && move(call, vector, unit, kept, capacity, reader);
}

bool msv_vector_reuse(msv_call *call, msv_any_vec *vector, size_t unit, size_t kept, size_t capacity) {
    if (vector == &msv_no_proxy)
        return msv_call_out_of_memory(call, sizeof(msv_proxy));
    msv_proxy *proxy = msv_proxy_of(call, vector);
    if (proxy)
        return grow_container(call, proxy, kept, capacity, true);
    msv_pin *reader = NULL;
    return find_reader(call, vector, unit, &reader) &&
           ((capacity <= vector->cap && !reader) || move(call, vector, unit, kept, capacity, reader));
}

bool msv_vector_free(msv_call *call, msv_any_vec *vector, size_t unit) {
    msv_pin *reader = NULL;
    if (!find_reader(call, vector, unit, &reader))
        return false;
    retire(reader, vector->data, vector->cap * unit);
    *vector = (msv_any_vec){0};
    return true;
}

void msv_containers_release(msv_call *call) {
    for (const msv_proxy *proxy = call->proxies; proxy && !call->error; proxy = proxy->next)
        if (proxy->is_staged)
            (void)claim_container(call, proxy);
    msv_proxies_close(call);
}
