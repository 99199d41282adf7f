/* Once a handshake has shown that ranks disagree, or that one has failed, a second one collects who did
 * what, and where. */
#include "ops/handshake/disagreement.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Signatures leave the type or the count open in four ways, so among five that differ, two conflict. */
enum { ENTRIES = 5 };

typedef struct entry {
    msv_signature signature;
    int32_t rank, others; /* how many more ranks are like it */
    char text[400];
} entry;

typedef struct report {
    int32_t count;
    int32_t failed; /* the entries are ranks that failed, which explains more than any disagreement */
    entry seen[ENTRIES];
} report;

_Static_assert(sizeof(report) <= MSV_RECORD_CAPACITY, "a handshake must carry it");

static bool same_signature(const msv_signature *a, const msv_signature *b) {
    return a->operation == b->operation && a->root == b->root && a->fingerprint == b->fingerprint &&
           a->type == b->type && a->bytes == b->bytes;
}

static void add_entry(report *all, const entry *another) {
    for (entry *known = all->seen; known < all->seen + all->count; known++) {
        if (!all->failed && !same_signature(&known->signature, &another->signature))
            continue;
        const int32_t others = known->others + another->others + 1;
        if (another->rank < known->rank)
            *known = *another;
        known->others = others;
        return;
    }
    if (all->count < ENTRIES)
        all->seen[all->count++] = *another;
}

static void merge_report(const void *left, void *right, size_t count, void *context) {
    (void)count, (void)context;
    const report *from = left;
    report *into = right;
    if (from->failed > into->failed)
        *into = *from;
    else if (from->failed == into->failed)
        for (int32_t i = 0; i < from->count; i++)
            add_entry(into, &from->seen[i]);
}

static const msv_reducer report_reducer = {.combine = merge_report, .size = sizeof(report)};

static void write_report(const msv_call *call, const msv_signature *signature, report *own) {
    memset(own, 0, sizeof *own);
    own->count = 1;
    own->failed = call->error != MSV_OK;
    entry *self = own->seen;
    self->signature = *signature;
    self->rank = call->comm->rank;
    if (own->failed) {
        msv_text_append(self->text, sizeof self->text, "%s", call->comm->errors.text + strlen("missive: "));
        return;
    }
    msv_collective_describe(call, signature, self->text, sizeof self->text);
}

static int by_rank(const void *a, const void *b) {
    return ((const entry *)a)->rank - ((const entry *)b)->rank;
}

static void collect(const msv_comm *comm, const msv_handshake *handshake, report *all) {
    memcpy(all, handshake->result ? handshake->result : msv_handshake_part(comm, 0).data, sizeof *all);
    for (int rank = 1; !handshake->result && rank < comm->size; rank++)
        merge_report(msv_handshake_part(comm, rank).data, all, 1, NULL);
    qsort(all->seen, (size_t)all->count, sizeof *all->seen, by_rank);
}

static void raise_error(msv_call *call, const report *all) {
    msv_comm *comm = call->comm;
    const unsigned long long number = comm->collective_count;
    /* All ranks have the same text. Rank 0 ends the job with it; the others speak only if it does not. */
    if (comm->errors.mode == MSV_ERRORS_ABORT && comm->rank != 0 && !all->failed)
        (void)nanosleep(&(struct timespec){.tv_sec = 3}, NULL);
    if (all->failed) {
        msv_call_fail(call, MSV_ERR_PEER, "collective %llu of \"%s\" failed on rank %d: %s", number,
                      comm->name, all->seen->rank, all->seen->text);
        return;
    }
    char lines[MSV_ERROR_TEXT] = "";
    for (const entry *one = all->seen; one < all->seen + all->count; one++) {
        msv_text_append(lines, sizeof lines, "\n  rank %d: %s", one->rank, one->text);
        if (one->others)
            msv_text_append(lines, sizeof lines, " (and %d more like it)", one->others);
    }
    call->error = MSV_ERR_MISMATCH;
    msv_raise(&comm->errors, MSV_ERR_MISMATCH, "ranks disagree on collective %llu of \"%s\"%s", number,
              comm->name, lines);
}

bool msv_disagreement_step(msv_call *call, msv_handshake *handshake, const msv_signature *own) {
    msv_comm *comm = call->comm;
    if (!handshake->diagnosing) {
        handshake->diagnosing = true;
        write_report(call, own, (report *)(void *)msv_handshake_begin(comm, handshake, sizeof(report)));
        static const msv_signature none;
        msv_handshake_post(call, handshake, &none, 0, sizeof(report), &report_reducer);
        comm->context->events++;
        if (!msv_handshake_poll(comm, handshake))
            return false;
    }
    report all;
    collect(comm, handshake, &all);
    call->abandoned = true;
    if (!call->error)
        raise_error(call, &all);
    return true;
}
