/* A batch's data is cut into segments, each with its own way to combine. Short operations of one type and
 * operator share a segment. So does all short data that only moves, which is OR-ed with the zeros of the
 * other ranks. As many segments as a handshake carries form a bundle, which is one element of one
 * allreduce. Where one bundle does not hold the batch, each long segment is a collective of its own. */
#ifndef MSV_PATTERN_BATCH_BATCH_H
#define MSV_PATTERN_BATCH_BATCH_H

#include "data/reduce/reduce.h"
#include "ops/call/operand.h"
#include "ops/coll/series.h"

#include <missive/batch.h>

enum { MSV_BATCH_LONG = MSV_RECORD_CAPACITY / 2 };

/* Those before MSV_ITEM_LOCATE carry their data as it is. */
typedef enum msv_item_kind {
    MSV_ITEM_REDUCE,
    MSV_ITEM_ALLGATHER,
    MSV_ITEM_BCAST,
    MSV_ITEM_LOCATE, /* carries pairs */
    MSV_ITEM_SUM,    /* carries an msv_total */
    MSV_ITEM_DOT
} msv_item_kind;

/* Follows the data of a move, and is zero for untyped data. Once OR-ed, the two members share a bit if ranks
 * gave different types. The fingerprint cannot do this, since bytes match anything. */
typedef struct msv_type_check {
    msv_type_code ones, zeros;
} msv_type_check;

typedef struct msv_bundle {
    const struct msv_segment *first, *end; /* except those with a round of their own */
    size_t start, bytes;
} msv_bundle;

typedef struct msv_segment {
    msv_reducer reducer;
    size_t count; /* of the reducer's elements */
    uint64_t key; /* equal where items may share the segment; 0 if none may */
    size_t first_item;
    bool is_single; /* it holds one long item */
    /* Once the batch is laid out: */
    size_t start;      /* in bytes */
    msv_round *round;  /* its own, or NULL */
    msv_bundle bundle; /* that starts with this segment, if any */
} msv_segment;

typedef struct msv_item_copy {
    void *to;
    const void *from;
    size_t bytes;
} msv_item_copy;

typedef struct msv_item {
    msv_item_copy in, out;    /* to and from the segment, once the batch is laid out */
    bool plain_in, plain_out; /* `in` and `out` are plain copies */
    bool checks_type;
    msv_round *zero_copy_round; /* a round that can read the source where it lies, or NULL */
    msv_item_kind kind;
    size_t segment, offset; /* where its data lies: an index, and bytes into that segment */
    size_t count;           /* of the reducer's elements */
    size_t own_offset;      /* of this rank's block in an allgather */
    size_t bytes;           /* that this rank gives, or would as the root */
    size_t result_bytes;
    bool sends, receives;
    msv_region sources[2]; /* the second is the owners' index, or the other array of a dot product */
    msv_target target;     /* of a vector, only the type holds: each run resolves `vector` */
    msv_buffer vector, owners;
    size_t value_at[2]; /* where a source that was a value lies among the batch's, or SIZE_MAX */
    msv_type type;
    msv_op op;
    int root; /* -1 where there is none */
    msv_site site;
} msv_item;

static inline bool msv_item_moves(const msv_item *item) {
    return item->kind == MSV_ITEM_ALLGATHER || item->kind == MSV_ITEM_BCAST;
}

static inline void msv_item_each_layout(const msv_item *item, void (*visit)(const msv_layout *)) {
    const msv_layout *layouts[] = {item->sources[0].layout, item->sources[1].layout,
                                   item->target.region.layout,
                                   msv_buffer_is_vector(&item->owners) ? NULL : item->owners.layout};
    for (size_t i = 0; i < MSV_LENGTH(layouts); i++)
        if (layouts[i])
            visit(layouts[i]);
}

/* What is derived from the items, and reset when the batch is cleared. */
typedef struct msv_batch_content {
    size_t payload; /* the segments' bytes */
    size_t value_bytes;
    uint32_t fingerprint;
    bool has_moves;
    bool is_laid_out; /* placed in memory, and cut into rounds */
    msv_status arrivals;
    msv_code error; /* of the first operation that could not be queued */
    msv_site error_site;
    msv_site stale, mover; /* an operation whose memory has moved, and the one that grew the vector */
} msv_batch_content;

/* Memory for elements of any type. */
typedef msv_vec(max_align_t) msv_batch_buffer;

struct msv_batch {
    msv_comm *comm;
    msv_subject subject;

    msv_vec(msv_item) items;
    msv_vec(msv_segment) segments;
    msv_vec(msv_round) rounds;
    msv_batch_content content;
    msv_batch_buffer mine, combined, values;
    msv_request *running;
    bool free_pending; /* it was freed while running, and is destroyed when the request finishes */
};

/* msv_call_enter for a batch, which may be NULL. A batch that is running fails the call, which is still
 * entered. */
bool msv_batch_enter(msv_call *call, msv_batch *batch, const char *name, msv_site site);

/* Why the call was not entered. */
static inline msv_code msv_batch_refusal(const msv_batch *batch) {
    return batch ? msv_call_refused().error : MSV_ERR_ARGUMENT;
}

/* Needs no memory beyond what queuing has reserved: a round and a line of padding for each segment. */
void msv_batch_lay_out(msv_batch *batch);

void msv_batch_destroy(msv_batch *batch);

#endif
