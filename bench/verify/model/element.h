/* Element types, their seeded values, and the plain reference for every operator. */
#ifndef MODEL_ELEMENT_H
#define MODEL_ELEMENT_H

#include "dice.h"

#include <missive.h>

typedef struct element {
    const char *name;
    msv_type type;
} element;

/* Scalars first, then bytes, then structs by rising size. */
extern const element elements[];
extern const size_t element_count;

const element *element_named(const char *name);
/* An integer type that holds all from 0 to `most`, and -1 as well if `negative`. */
const element *element_draw_integer(dice *source, uint64_t most, bool negative);
void element_store_integer(const element *what, void *array, size_t index, int64_t value);
bool element_suits(const element *what, msv_op op);

/* Whether `count` elements are equal. With `by_value`, padding and the payload of a NaN do not count. */
bool elements_equal(const element *what, const void *a, const void *b, size_t count, bool by_value);

/* Seeded bytes. They repeat with a prime period, which no piece or ring size shares. */
void fill_bytes(void *out, size_t bytes, uint64_t seed);

/* What the ranks of a reduction hold. The values make every order of evaluation exact. */
typedef struct contributions {
    const element *element;
    msv_op op;
    bool commutes;                                    /* which custom operator */
    enum { BY_RANK, BY_INDEX, BY_INDEX_EACH } owners; /* who stands as owner */
    uint64_t seed;
} contributions;

enum { MOST_INDEX = 100 };

void contribution_fill(const contributions *all, int rank, void *out, size_t count);
int64_t contribution_owner(const contributions *all, int rank, size_t index);

/* Elements `first` to `first + count` of the result over ranks 0 to `ranks` - 1; the identity if there are
 * none. `owners`, of type `owner_type`, may be NULL. */
void contributions_reduce(const contributions *all, int ranks, size_t first, size_t count, void *out,
                          const element *owner_type, void *owners);

/* The custom operator. Its context is the `contributions`. */
msv_combine contributions_combine;

#endif
