/* Ways in which one rank can spoil a collective that is right on the others. */
#ifndef MSV_TESTS_SUPPORT_MISTAKES_H
#define MSV_TESTS_SUPPORT_MISTAKES_H

#include "model/trial.h"

/* What the other ranks see. */
typedef enum fallout {
    PEERS_ARE_TOLD,    /* MSV_ERR_PEER */
    PEERS_DISAGREE,    /* the culprit's own code */
    PEERS_MAY_SUCCEED, /* or be told, or see it too: it may show only once counts have been exchanged */
} fallout;

typedef struct mistake {
    const char *name;
    unsigned operations; /* a set of `operation` */
    msv_code code;
    const char *words; /* in the culprit's message */
    fallout others;
    int min_ranks;
    void (*spoil)(trial *call);
    void (*replan)(trial_plan *plan); /* on all ranks; may be NULL */
} mistake;

extern const mistake mistakes[];
extern const size_t mistake_count;

/* Prepares an operation on about `bytes` of `int32_t` a block. Its root makes the mistake. */
void mistake_prepare(trial *call, msv_comm *comm, const mistake *what, operation in, size_t bytes,
                     uint64_t seed);

#endif
