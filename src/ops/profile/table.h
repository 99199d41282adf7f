/* The rows of a profile: one for each call site or timer, under the timer that it ran in. */
#ifndef MSV_OPS_PROFILE_TABLE_H
#define MSV_OPS_PROFILE_TABLE_H

#include "base/compiler.h"
#include "base/memory.h"

enum { MSV_ROW_NAME = 64, MSV_ROW_FILE = 128, MSV_ROW_CULPRITS = 8 };

typedef struct msv_rank_seconds {
    double seconds;
    int rank; /* in the job */
} msv_rank_seconds;

/* It has no pointers, so it travels as it is. */
typedef struct msv_profile_row {
    uint64_t key, parent; /* the same on all ranks; 0 is no parent */
    char name[MSV_ROW_NAME];
    char file[MSV_ROW_FILE];
    int line;
    bool is_timer, never_ended;
    bool is_passed_on; /* by the drop-in, to MPI */
    int ranks;
    uint64_t calls, bytes;
    double seconds, min, max;                    /* the sum over ranks, and the extremes */
    double late;                                 /* of `seconds`, spent waiting for a late rank */
    msv_rank_seconds culprits[MSV_ROW_CULPRITS]; /* those waited for most, as far as they are known */
    double unexplained;                          /* of `late`, spent waiting for an unknown rank */
    msv_rank_seconds min_late;                   /* who waited least, and so came last to a collective */
} msv_profile_row;

typedef struct msv_profile_table {
    msv_vec(msv_profile_row) rows; /* each after its parent */
    uint32_t *places;              /* a hash table of row numbers, counted from 1 */
    size_t place_count;
    bool is_incomplete; /* memory ran out */
    uint32_t obstacles; /* to the node path */
    bool is_of_mpi_calls;
} msv_profile_table;

/* A timer is known by its name alone. */
uint64_t msv_profile_key(uint64_t parent, const char *name, msv_site site);

/* Rows move when one is added. Each gives NULL if there is no such row, or no memory for it. */
msv_profile_row *msv_profile_find(const msv_profile_table *table, uint64_t key);
msv_profile_row *msv_profile_add(msv_profile_table *table, const msv_profile_row *row);

/* Adds time spent waiting for a rank, which is negative if it is unknown. */
void msv_profile_blame(msv_profile_row *row, int rank, double seconds);

/* Makes one rank's rows ready to be merged: timers take in the bytes and waits of what ran inside them. */
void msv_profile_close(msv_profile_table *table, int rank);
void msv_profile_merge(msv_profile_table *table, const msv_profile_row *row);
void msv_profile_clear(msv_profile_table *table);

/* To standard error. It reorders the rows, so that the table can then only be cleared. */
void msv_profile_print(msv_profile_table *table, int ranks);

#endif
