/* A buffer of any kind between guard bytes, with a packed copy of what it should hold.
 *
 * Open it, write what it holds before the call at operand_at(), load it, and then write there what the call
 * should change. */
#ifndef MODEL_OPERAND_H
#define MODEL_OPERAND_H

#include "element.h"

typedef enum form {
    FORM_ANY, /* each rank draws its own */
    FORM_SPAN,
    FORM_VIEW,
    FORM_BYTES,
    FORM_VALUE,
    FORM_INTO,
    FORM_APPEND,
    FORMS
} form;

/* Sets of forms. */
enum {
    FORMS_FIXED = 1 << FORM_SPAN | 1 << FORM_VIEW,
    FORMS_SOURCE = FORMS_FIXED | 1 << FORM_VALUE,
    FORMS_VECTOR = 1 << FORM_INTO | 1 << FORM_APPEND,
    FORMS_DESTINATION = FORMS_FIXED | FORMS_VECTOR,
    FORMS_UNTYPED = 1 << FORM_BYTES
};

/* `wanted` if the set has it, and otherwise one that it has. */
form form_draw(dice *source, form wanted, unsigned set);

typedef struct operand {
    const element *element; /* NULL while it is not open */
    form form;
    bool by_value; /* how it is compared */
    bool copied;   /* a call copies it when it starts */
    size_t count;  /* elements; of a vector, after the call */
    size_t held;   /* elements of a vector before the call */
    uint64_t held_hash;
    size_t run, stride; /* of a view */
    char *expected;
    char *memory;
    size_t memory_bytes;
    msv_any_vec vector;
    msv_layout *layout;
    msv_buffer buffer;
} operand;

/* Room for `count` elements. A vector first holds `held`, which come before those under FORM_APPEND. */
void operand_open(operand *self, const element *what, form shape, size_t count, size_t held, dice *source);
/* The same, for what is only a destination: a vector holds something else at first, and a span may have room
 * to spare. Gives the index of the first element that the call fills. */
size_t operand_open_destination(operand *self, const element *what, form shape, size_t count, dice *source);
void operand_close(operand *self);

void *operand_at(const operand *self, size_t index);
void operand_load(operand *self);

/* How many of its descriptor's elements make one of the model's. */
size_t operand_scale(const operand *self);
/* A descriptor of some of a contiguous operand, or of the whole of a view. */
msv_buffer operand_part(const operand *self, size_t first, size_t count);
/* Turns all but `count` elements of a span that holds nothing into guard bytes. */
msv_buffer operand_shrink(operand *self, size_t count);
/* Takes back what a call that has started no longer needs: a layout, and the memory of a value. */
void operand_reclaim(operand *self);

/* Whether a vector is as it was before the call; true for other forms. */
bool operand_kept_its_content(const operand *self);

/* These give NULL, or what is wrong. */
const char *operand_check_bounds(const operand *self);
const char *operand_check(const operand *self);

#endif
