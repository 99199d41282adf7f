/* The step that opens every collective. Ranks compare signatures and carry small data, so that a small
 * collective is this step alone. Few ranks on one node read each other's cells. More meet through a tree,
 * and several nodes through a round of MPI messages among their first ranks. */
#ifndef MSV_OPS_OPENING_H
#define MSV_OPS_OPENING_H

#include "ops/call.h"

typedef enum msv_verdict { MSV_PENDING, MSV_AGREED, MSV_ABANDONED } msv_verdict;

typedef enum msv_opening_stage {
    MSV_OPENING_FLAT,
    MSV_OPENING_CHILDREN,
    MSV_OPENING_HOP_START,
    MSV_OPENING_HOP,
    MSV_OPENING_RESULT,
    MSV_OPENING_OVER
} msv_opening_stage;

typedef struct msv_opening {
    msv_signature agreed; /* so far */
    uint16_t flags;
    uint8_t stage;
    bool diagnosing;
    int next; /* seat or hop */
    const msv_reducer
        *reducer;     /* lets the tree and the round combine the data; otherwise all of it is kept */
    msv_record *cell; /* A peer that reads it may take it out of this rank's cache. */
    /* A guess, for fetching ahead: the length of the payloads that this rank reads or writes next, and
     * the one seat that it reads, or -1 for all. */
    size_t expected;
    int expected_seat;
    const msv_record *result; /* holds the combined data, or NULL if there is a part for each rank */
    msv_record *current, *incoming;

} msv_opening;

/* Gives the place for this rank's `length` bytes, which are no more than the communicator carries. */
MSV_INLINE char *msv_opening_begin(msv_comm *comm, msv_opening *opening, size_t length) {
    opening->cell = msv_board_next(&comm->board);
    opening->expected = length;
    opening->expected_seat = -1;
    return msv_record_place(opening->cell, length);
}

bool msv_opening_climb(msv_comm *comm, msv_opening *opening);

MSV_INLINE void msv_opening_post(msv_comm *comm, msv_opening *opening, const msv_signature *signature,
                                 unsigned flags, size_t length, const msv_reducer *reducer) {
    msv_record *cell = opening->cell;
    msv_signature_copy(&cell->signature, signature);
    msv_signature_copy(&opening->agreed, signature);
    cell->flags = opening->flags = (uint16_t)(flags | comm->flags);
    cell->length = (uint16_t)length;
    opening->next = 0;
    opening->result = NULL;
    if (MSV_LIKELY(comm->flat)) {
        msv_board_post(&comm->board, cell);
        if (comm->size > 1)
            msv_board_keep_step(&comm->board, opening->expected);
        opening->stage = MSV_OPENING_FLAT;
    } else {
        opening->reducer = reducer;
        opening->stage = MSV_OPENING_CHILDREN;
    }
}

MSV_INLINE void msv_opening_hear(msv_opening *opening, const msv_record *record) {
    opening->flags |= record->flags;
    if (MSV_UNLIKELY(!msv_signature_merge(&opening->agreed, &record->signature)))
        opening->flags |= MSV_RECORD_MISMATCH;
}

/* Whether every rank has been heard. */
MSV_INLINE bool msv_opening_poll(msv_comm *comm, msv_opening *opening) {
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): msv_opening_post has set it
    if (MSV_UNLIKELY(opening->stage != MSV_OPENING_FLAT))
        return msv_opening_climb(comm, opening);
    const msv_board *board = &comm->board;
    for (int seat = opening->next; seat < board->size; seat++) {
        if (seat == board->me)
            continue;
        const msv_record *cell = msv_board_cell(board, seat);
        if (!msv_board_has(board, cell)) {
            opening->next = seat;
            /* The misses of the remaining seats then overlap. */
            for (seat++; seat < board->size; seat++)
                __builtin_prefetch(msv_board_cell(board, seat));
            return false;
        }
        if (opening->expected_seat < 0 || opening->expected_seat == seat)
            msv_board_expect(cell, msv_least(opening->expected, comm->fetched_ahead));
        msv_opening_hear(opening, cell);
    }
    opening->next = board->size;
    return true;
}

static inline bool msv_opening_is_clean(const msv_opening *opening) {
    return !(opening->flags & (MSV_RECORD_FAILED | MSV_RECORD_MISMATCH));
}

/* What a rank contributed, where the step did not combine it. It lasts until the next opening. */
MSV_INLINE msv_contribution msv_opening_part(const msv_comm *comm, int rank) {
    if (MSV_UNLIKELY(comm->spans))
        return comm->parts[rank].round == comm->board.round ? comm->parts[rank]
                                                            : (msv_contribution){comm->record->data, 0, 0};
    const msv_record *cell = msv_board_cell(&comm->board, rank);
    return (msv_contribution){msv_record_payload(cell), cell->length, comm->board.round};
}

size_t msv_opening_most_hops(int ranks);
/* Sets what the communicator's openings carry, and this rank's hops among the nodes' first ranks. */
void msv_opening_plan(msv_comm *comm, const int *first_ranks, int nodes);

#endif
