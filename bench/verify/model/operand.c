#include "operand.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTES = 64, POISON = 0xA5 };

form form_draw(dice *source, form wanted, unsigned set) {
    /* Spans are the common case, and take the fast paths. */
    form drawn = wanted == FORM_ANY && dice_one_in(source, 3) ? FORM_SPAN : wanted;
    while (!(set & 1U << drawn))
        drawn = (form)dice_below(source, FORMS);
    return drawn;
}

static bool is_vector(form shape) {
    return shape == FORM_INTO || shape == FORM_APPEND;
}

static char *poisoned(size_t bytes) {
    char *block = malloc(bytes + 1);
    if (!block)
        msv_abort(EXIT_FAILURE, "no memory for a buffer of %zu bytes", bytes);
    return memset(block, POISON, bytes);
}

static bool is_poison(const char *bytes, size_t count) {
    return count == 0 || (bytes[0] == (char)POISON && memcmp(bytes, bytes + 1, count - 1) == 0);
}

/* Of a sample of the bytes. */
static uint64_t hash_of(const char *bytes, size_t count) {
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i += 1 + count / 16)
        hash = dice_mix(hash, (unsigned char)bytes[i]);
    return hash;
}

static size_t size_of(const operand *self) {
    return self->element->type.size;
}

static char *data_of(const operand *self) {
    return is_vector(self->form) ? self->vector.data : self->memory + GUARD_BYTES;
}

static size_t runs_of(const operand *self) {
    return self->run ? self->count / self->run : 0;
}

static msv_any_vec view_container(void *container) {
    return ((operand *)container)->vector;
}

/* As a std::vector would, but what it gains or loses is spoiled, which shows a call that relies on either. */
static bool resize_container(void *container, size_t length) {
    operand *self = container;
    msv_any_vec *vector = &self->vector;
    if (!msv_vec_make_room(vector, size_of(self), length))
        return false;
    const size_t shorter = length < vector->len ? length : vector->len;
    if (length != vector->len)
        memset((char *)vector->data + shorter * size_of(self), POISON,
               (length + vector->len - 2 * shorter) * size_of(self));
    vector->len = length;
    return true;
}

static void open_vector(operand *self, dice *source) {
    const size_t rooms[] = {self->held, self->held, self->held + 1, self->count};
    const size_t room = dice_pick(source, rooms);
    if (!msv_vec_reserve_at(&self->vector, size_of(self), room > self->held ? room : self->held, MSV_HERE))
        msv_abort(EXIT_FAILURE, "no memory for a vector of %zu elements", room);
    self->vector.len = self->held;
    static const msv_container_ops ops = {view_container, resize_container};
    const msv_form filling = self->form == FORM_INTO ? MSV_FORM_INTO : MSV_FORM_APPEND;
    self->buffer = dice_one_in(source, 3)
                       ? msv_buffer_container(filling, self, &ops, self->element->type)
                       : msv_buffer_make(filling, &self->vector, size_of(self), self->element->type, false);
}

static void draw_runs(operand *self, dice *source) {
    /* Many short runs would spend the time of a test in the model. */
    const size_t shortest = self->count > 4096 && !dice_one_in(source, 8) ? self->count / 256 : 1;
    self->run = shortest + dice_below(source, 8);
    while (self->count % self->run)
        self->run--;
    self->stride = self->run + 1 + dice_below(source, 2);
}

static void open_memory(operand *self, dice *source) {
    self->run = self->stride = self->count;
    if (self->form == FORM_VIEW)
        draw_runs(self, source);
    self->memory_bytes = GUARD_BYTES + runs_of(self) * self->stride * size_of(self) + GUARD_BYTES;
    self->memory = poisoned(self->memory_bytes);
    self->buffer = operand_part(self, 0, self->count);
    if (self->form == FORM_VIEW) {
        self->layout = msv_layout_strided_at(self->element->type, runs_of(self), self->run,
                                             (ptrdiff_t)self->stride, MSV_HERE);
        self->buffer = msv_buffer_view(data_of(self), self->element->type, false, self->layout);
    }
}

void operand_open(operand *self, const element *what, form shape, size_t count, size_t held, dice *source) {
    *self = (operand){.element = what, .form = shape, .count = count, .copied = shape == FORM_VALUE};
    self->held = is_vector(shape) ? held : 0;
    if (shape == FORM_APPEND)
        self->count += held;
    self->expected = poisoned((self->count > self->held ? self->count : self->held) * size_of(self));
    if (is_vector(shape))
        open_vector(self, source);
    else
        open_memory(self, source);
}

size_t operand_open_destination(operand *self, const element *what, form shape, size_t count, dice *source) {
    const size_t extra = dice_one_in(source, 2) ? dice_below(source, 4) : 0;
    operand_open(self, what, shape, is_vector(shape) ? count : count + extra, extra, source);
    fill_bytes(self->expected, self->held * size_of(self), dice_bits(source));
    if (self->held)
        operand_load(self);
    return shape == FORM_APPEND ? self->held : 0;
}

void operand_close(operand *self) {
    if (!self->element)
        return;
    msv_layout_free(self->layout);
    msv_vec_release(&self->vector);
    free(self->memory);
    free(self->expected);
    self->element = NULL;
}

void *operand_at(const operand *self, size_t index) {
    return self->expected + index * size_of(self);
}

void operand_load(operand *self) {
    const size_t size = size_of(self);
    if (is_vector(self->form) && self->held) {
        memcpy(self->vector.data, self->expected, self->held * size);
        self->held_hash = hash_of(self->expected, self->held * size);
    }
    for (size_t i = 0; i < runs_of(self); i++)
        memcpy(data_of(self) + i * self->stride * size, operand_at(self, i * self->run), self->run * size);
}

size_t operand_scale(const operand *self) {
    return self->element && self->form == FORM_BYTES ? size_of(self) : 1;
}

msv_buffer operand_part(const operand *self, size_t first, size_t count) {
    if (self->layout)
        return self->buffer;
    char *start = first ? data_of(self) + first * size_of(self) : data_of(self);
    if (self->form == FORM_BYTES)
        return msv_bytes(start, count * size_of(self));
    const bool is_value = self->form == FORM_VALUE;
    return msv_buffer_make(is_value ? MSV_FORM_VALUE : MSV_FORM_SPAN, start, count, self->element->type,
                           is_value);
}

msv_buffer operand_shrink(operand *self, size_t count) {
    self->count = self->run = self->stride = count;
    return operand_part(self, 0, count);
}

void operand_reclaim(operand *self) {
    if (!self->element)
        return;
    msv_layout_free(self->layout);
    self->layout = NULL;
    if (self->copied) {
        memset(self->expected, POISON, self->count * size_of(self));
        operand_load(self);
    }
}

const char *operand_check_bounds(const operand *self) {
    if (is_vector(self->form))
        return self->vector.len <= self->vector.cap ? NULL : "is longer than its storage";
    if (!is_poison(self->memory, GUARD_BYTES))
        return "was written before its start";
    const size_t size = size_of(self);
    for (size_t i = 0; self->stride > self->run && i < runs_of(self); i++)
        if (!is_poison(data_of(self) + (i * self->stride + self->run) * size,
                       (self->stride - self->run) * size))
            return "was written in a gap";
    const size_t end = GUARD_BYTES + runs_of(self) * self->stride * size;
    return is_poison(self->memory + end, self->memory_bytes - end) ? NULL : "was written past its end";
}

bool operand_kept_its_content(const operand *self) {
    const size_t bytes = self->held * size_of(self);
    return !is_vector(self->form) ||
           (self->vector.len == self->held && hash_of(self->vector.data, bytes) == self->held_hash);
}

static const char *check_run(const operand *self, const char *found, size_t first, size_t count) {
    static char problem[128];
    if (elements_equal(self->element, found, operand_at(self, first), count, self->by_value))
        return NULL;
    size_t wrong = 0;
    while (elements_equal(self->element, found + wrong * size_of(self), operand_at(self, first + wrong), 1,
                          self->by_value))
        wrong++;
    (void)snprintf(problem, sizeof problem, "is %s at element %zu of %zu",
                   is_poison(found + wrong * size_of(self), size_of(self)) ? "unwritten" : "wrong",
                   first + wrong, self->count);
    return problem;
}

const char *operand_check(const operand *self) {
    const char *problem = operand_check_bounds(self);
    if (problem)
        return problem;
    if (is_vector(self->form))
        return self->vector.len == self->count ? check_run(self, self->vector.data, 0, self->count)
                                               : "has the wrong length";
    for (size_t i = 0; !problem && i < runs_of(self); i++)
        problem = check_run(self, data_of(self) + i * self->stride * size_of(self), i * self->run, self->run);
    return problem;
}
