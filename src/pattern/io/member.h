/* The members of a .npz file that a call names. Each moves as a distributed array: a value is one that the
 * first rank owns whole, and parts are one that is cut along its first axis. */
#ifndef MSV_PATTERN_IO_MEMBER_H
#define MSV_PATTERN_IO_MEMBER_H

#include "pattern/io/stored.h"

#include <missive/npz.h>

typedef struct msv_io_member {
    const msv_npz_member *given;
    msv_region region; /* this rank's memory */
    msv_stored stored;
    size_t *cuts;             /* of parts: the row at which each rank's starts, and the end of the last */
    msv_mark mark;            /* of a vector that a load sizes */
    uint32_t checksum;        /* as the directory has it, on the first rank */
    uint32_t header_checksum; /* of a load: the header's share of it, on the first rank */
} msv_io_member;

/* A member as an array, with this rank's tile of it. It points into itself. */
typedef struct msv_member_array {
    msv_darray *array;
    msv_buffer tile;
    msv_darray_state state;
    size_t whole[MSV_MOST_DIMS][2];
    msv_scratch packed; /* stands in for a view */
} msv_member_array;

/* The first collective steps, which check all that does not depend on the file. Whatever they say,
 * `*members` is for msv_members_free. */
bool msv_members_begin(msv_io_task *task, msv_member_list list, const char *path, bool loads,
                       msv_io_member **members);
void msv_members_free(msv_io_member *members, size_t count);

/* Gives every rank each one's `count` numbers, in a new block for msv_free. A collective step, which gives
 * NULL on all ranks if it fails. The block has room for one more number. */
size_t *msv_members_allgather(msv_io_task *task, const size_t *numbers, size_t count);

/* Describes a member that has its header, and its cuts if it is in parts. Raises its error. It adds to the
 * call's fingerprint, so all ranks do it or none. */
bool msv_member_describe(msv_io_task *task, const msv_io_member *member, msv_member_array *described);
/* Gives it its tile too, which for a view is `packed`: for the caller to fill or to empty, and to free. */
bool msv_member_open(msv_io_task *task, const msv_io_member *member, msv_member_array *opened);

/* `member "name"`, for errors. */
typedef struct msv_member_text {
    char text[112];
} msv_member_text;
msv_member_text msv_member_name(const msv_npz_member *member);

/* Counts this rank's elements of all members. */
msv_status msv_members_status(const msv_io_member *members, size_t count);

#endif
