/* A layout's size, bounds and type. */
#ifndef MSV_DATA_LAYOUT_FACTS_H
#define MSV_DATA_LAYOUT_FACTS_H

#include <missive/layout.h>

/* The first member of every layout. */
typedef struct msv_layout_facts {
    size_t bytes;        /* packed */
    size_t grain;        /* shorter pieces than this move slowly, as a transpose's do; 0 for most */
    ptrdiff_t low, high; /* it touches nothing outside [base + low, base + high) */
    msv_type type;       /* bytes, if mixed */
    bool overlaps;       /* names some byte twice, so it cannot be a destination */
    bool picks_members;  /* it may be meant for an array of structs, whatever its own type */
} msv_layout_facts;

static inline const msv_layout_facts *msv_facts(const msv_layout *layout) {
    return (const msv_layout_facts *)(const void *)layout;
}

#endif
