/* Tests in plain MPI. Each runs with the drop-in and without, so MPI itself vouches for what it expects. */
#ifndef MSV_TESTS_DROPIN_GROUPS_PLAIN_H
#define MSV_TESTS_DROPIN_GROUPS_PLAIN_H

#include "support/ranks.h"

#include <mpi.h>

/* GCC takes MPICH's constants for arrays that are too short. */
#if !defined(__clang__) && __GNUC__ >= 11
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif

#define WORLD MPI_COMM_WORLD

enum { MAX_RANKS = 8 };

static inline int rank_in(MPI_Comm comm) {
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static inline int size_of(MPI_Comm comm) {
    int size = 0;
    MPI_Comm_size(comm, &size);
    return size;
}

/* This rank's neighbours round the world. */
static inline int left(void) {
    return (rank_in(WORLD) + size_of(WORLD) - 1) % size_of(WORLD);
}

static inline int right(void) {
    return (rank_in(WORLD) + 1) % size_of(WORLD);
}

static inline int class_of(int code) {
    int found = 0;
    MPI_Error_class(code, &found);
    return found;
}

static inline int ints_in(const MPI_Status *status) {
    int count = 0;
    MPI_Get_count(status, MPI_INT, &count);
    return count;
}

/* An int that is followed by a gap of one. The caller frees it. */
static inline MPI_Datatype spaced_int(void) {
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type);
    MPI_Type_commit(&type);
    return type;
}

/* The same, nested too deeply to be imported. */
static inline MPI_Datatype deep_spaced_int(void) {
    MPI_Datatype type = spaced_int();
    for (int level = 0; level < 140; level++) {
        MPI_Datatype inner = type;
        MPI_Type_contiguous(1, inner, &type);
        MPI_Type_free(&inner);
    }
    MPI_Type_commit(&type);
    return type;
}

#endif
