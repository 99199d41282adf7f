#include "ops/check/checksum.h"

enum { LANES = 4, PIECE_WORDS = 512, SHARERS_SEARCHED = 64 };

typedef struct msv_checksum {
    struct msv_checksum *next;
    msv_list in_context; /* while it is a destination's that is to be taken or checked */
    const msv_call *call;
    const char *what;
    msv_region region;
    msv_writer writer;
    uint64_t digest, events; /* of the context, when it was taken */
    bool lasts;              /* until the operation is finished */
    bool is_broken;
} msv_checksum;

/* Each step is one to one, so a change within one word always shows. */
static uint64_t mix(uint64_t state, uint64_t word) {
    state = (state ^ word) * 0x9e3779b97f4a7c15U;
    return state ^ state >> 29;
}

static uint64_t digest_of(const msv_region *region) {
    uint64_t lanes[LANES] = {1, 2, 3, 4};
    uint64_t words[PIECE_WORDS];
    for (size_t done = 0; done < region->bytes; done += sizeof words) {
        const size_t bytes = msv_min_size(region->bytes - done, sizeof words);
        const size_t rounded = msv_round_up(bytes, sizeof lanes);
        memset((char *)words + rounded - sizeof lanes, 0, sizeof lanes);
        msv_region_read(region, done, words, bytes);
        for (size_t i = 0; i < rounded / sizeof *words; i += LANES)
            for (size_t lane = 0; lane < LANES; lane++)
                lanes[lane] = mix(lanes[lane], words[i + lane]);
    }
    return mix(mix(mix(lanes[0], lanes[1]), lanes[2]), lanes[3]);
}

static msv_checksum *attach(msv_active_op *active, const char *what, const msv_region *region) {
    msv_checksum *checksum =
        region->bytes ? msv_pool_take(&active->request->call->comm->context->pool, sizeof *checksum) : NULL;
    if (!checksum)
        return NULL;
    *checksum = (msv_checksum){
        .next = active->checksums, .call = active->request->call, .what = what, .region = *region};
    msv_list_init(&checksum->in_context);
    return active->checksums = checksum;
}

void msv_checksum_steady(msv_active_op *active, const char *what, const msv_region *region) {
    msv_checksum *checksum = attach(active, what, region);
    if (checksum) {
        checksum->digest = digest_of(region);
        checksum->lasts = true;
    }
}

void msv_checksum_until_written(msv_active_op *active, const char *what, const msv_region *region,
                                msv_writer writer) {
    msv_checksum *checksum = attach(active, what, region);
    if (checksum) {
        checksum->writer = writer;
        msv_list_append(&active->request->call->comm->context->checksums.to_take, &checksum->in_context);
    }
}

/* MPI programs post several receives into one buffer whose content they do not need. What one of them writes
 * is no change of the program's, so none of them is checked. Says whether a recent one shares this
 * destination. */
static bool excuse_sharers(const msv_context *context, const msv_region *destination) {
    bool is_shared = false;
    msv_list *node = context->active.previous;
    for (int seen = 0; seen < SHARERS_SEARCHED && node != &context->active; seen++, node = node->previous) {
        for (msv_checksum *other = MSV_CONTAINER(node, msv_active_op, in_context)->checksums; other;
             other = other->next) {
            if (!other->writer.next_write || !msv_regions_overlap(&other->region, destination))
                continue;
            msv_list_remove(&other->in_context);
            other->lasts = false;
            is_shared = true;
        }
    }
    return is_shared;
}

void msv_checksum_buffers(msv_active_op *active, const msv_buffer *source, const msv_buffer *destination,
                          msv_writer writer) {
    const msv_request *request = active->request;
    /* A call that has failed raises nothing more. The operation itself reports a wrong buffer. */
    msv_call quiet = {.comm = request->call->comm, .error = MSV_ERR_ARGUMENT};
    msv_region from = {0};
    msv_target to = {0};
    const bool valid = !request->call->error && (!source || msv_source_resolve(&quiet, "", source, &from)) &&
                       (!destination || msv_target_resolve(&quiet, "", destination, &to));
    const bool meet = valid && msv_target_overlaps(&to, &from);
    msv_call_end(&quiet);
    if (!valid)
        return;
    if (!meet)
        msv_checksum_steady(active, "the source", &from);
    /* A vector's storage may move. */
    if (to.vector)
        return;
    if (meet)
        msv_checksum_until_written(active, "the source", &from, writer);
    const msv_context *context = request->call->comm->context;
    const bool is_shared = context->serves_mpi && excuse_sharers(context, &to.region);
    msv_checksum_until_written(active, "the destination", &to.region, writer);
    if (is_shared && active->checksums)
        msv_list_remove(&active->checksums->in_context);
}

static msv_next_write next_write(const msv_checksum *checksum) {
    return checksum->writer.next_write(checksum->writer.owner);
}

static void take(msv_checksum *checksum, msv_context *context) {
    const msv_next_write next = checksum->call->error ? MSV_WRITE_ANY_TIME : next_write(checksum);
    if (next == MSV_WRITE_NEVER)
        checksum->lasts = true;
    else if (next == MSV_WRITE_ON_MATCH)
        msv_list_append(&context->checksums.until_polling, &checksum->in_context);
    else if (next == MSV_WRITE_ON_EVENT && !context->concurrent)
        msv_list_append(&context->checksums.until_entering, &checksum->in_context);
    else
        return;
    checksum->digest = digest_of(&checksum->region);
    checksum->events = context->events;
}

void msv_checksums_on_leaving(msv_context *context) {
    MSV_LIST_EACH (node, &context->checksums.to_take) {
        msv_list_remove(node);
        take(MSV_CONTAINER(node, msv_checksum, in_context), context);
    }
}

static void check_and_drop(const msv_context *context, msv_list *checksums) {
    MSV_LIST_EACH (node, checksums) {
        msv_checksum *checksum = MSV_CONTAINER(node, msv_checksum, in_context);
        msv_list_remove(node);
        const bool is_untouched =
            next_write(checksum) == MSV_WRITE_ON_MATCH || checksum->events == context->events;
        checksum->is_broken = is_untouched && digest_of(&checksum->region) != checksum->digest;
    }
}

void msv_checksums_on_entering(msv_context *context) {
    check_and_drop(context, &context->checksums.until_entering);
}

void msv_checksums_on_polling(msv_context *context) {
    check_and_drop(context, &context->checksums.until_polling);
}

void msv_checksums_remove(msv_active_op *active) {
    msv_call *call = active->request->call;
    while (active->checksums) {
        msv_checksum *checksum = active->checksums;
        const msv_region *region = &checksum->region;
        if (checksum->is_broken || (checksum->lasts && digest_of(region) != checksum->digest))
            msv_call_fail(call, MSV_ERR_STATE, "%s (%s at %p) was changed before its operation was finished",
                          checksum->what, msv_amount_name(region->bytes, region->type).text,
                          (void *)region->base);
        active->checksums = checksum->next;
        msv_list_remove(&checksum->in_context);
        msv_pool_give(&call->comm->context->pool, checksum, sizeof *checksum);
    }
}
