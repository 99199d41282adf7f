/* What sample sort and breadth-first search both work on. */
#ifndef TWINS_WORDS_H
#define TWINS_WORDS_H

#include <missive.h>

typedef msv_vec(uint64_t) words;

/* A number that looks random, and that any rank can work out. */
static inline uint64_t scramble(uint64_t number) {
    for (int round = 0; round < 3; round++)
        number = ((number ^ number >> 29) + 1) * 0x9e3779b97f4a7c15U;
    return number ^ number >> 32;
}

#endif
