/* The header of NumPy's .npy format. */
#ifndef MSV_PATTERN_IO_NPY_HEADER_H
#define MSV_PATTERN_IO_NPY_HEADER_H

#include "base/problem.h"

#include <missive/grid.h>

enum {
    MSV_NPY_PREFIX = 12,          /* bytes that tell a header's length */
    MSV_NPY_WRITTEN = 320,        /* the longest header that Missive writes */
    MSV_NPY_MAX_HEADER = 1 << 20, /* and that it reads */
    MSV_NPY_MAX_DEPTH = 32        /* of records within records */
};

typedef struct msv_npy_header {
    msv_type type; /* opaque, unless it is one of Missive's scalars */
    int dims;
    size_t shape[MSV_MOST_DIMS];
    bool fortran;  /* the first axis is the fastest */
    size_t swap;   /* each run of so many bytes is in the other byte order; 0 if none is */
    size_t offset; /* of the elements in the file */
    size_t bytes;  /* of the elements */
} msv_npy_header;

/* The length of the header at `start`. `available` is MSV_NPY_PREFIX or more, unless the file ends. */
bool msv_npy_length(const char *start, size_t available, size_t *length, msv_problem *problem);
/* Reads no more than `available` bytes, whatever they hold. */
bool msv_npy_parse(const char *start, size_t available, msv_npy_header *header, msv_problem *problem);
/* Writes version 1.0, in C order and this machine's byte order, and gives its length. */
size_t msv_npy_format(char text[MSV_NPY_WRITTEN], msv_type type, int dims, const size_t *shape);

/* Reverses each run of `run` bytes. */
void msv_npy_swap(char *data, size_t bytes, size_t run);

#endif
