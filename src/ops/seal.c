#include "ops/seal.h"

#include "ops/collective.h"
#include "ops/message.h"

enum { LANES = 4, PIECE_WORDS = 512 };

typedef struct msv_seal {
    struct msv_seal *next;
    msv_list in_context; /* while it is a destination's that is to be taken or checked */
    const char *what;
    msv_region region;
    const msv_request *request;  /* that will write the region, */
    const msv_transfer *receive; /* or the receive that will */
    uint64_t digest, events;     /* of the context, when it was taken */
    bool lasts;                  /* until the loan is closed */
    bool is_broken;
} msv_seal;

/* Each step is one to one, so a change within one word always shows. */
static uint64_t mix(uint64_t state, uint64_t word) {
    state = (state ^ word) * 0x9e3779b97f4a7c15U;
    return state ^ state >> 29;
}

static uint64_t digest_of(const msv_region *region) {
    uint64_t lanes[LANES] = {1, 2, 3, 4};
    uint64_t words[PIECE_WORDS];
    for (size_t done = 0; done < region->bytes; done += sizeof words) {
        const size_t bytes = msv_least(region->bytes - done, sizeof words);
        const size_t rounded = msv_round_up(bytes, sizeof lanes);
        memset((char *)words + rounded - sizeof lanes, 0, sizeof lanes);
        msv_region_read(region, done, words, bytes);
        for (size_t i = 0; i < rounded / sizeof *words; i += LANES)
            for (size_t lane = 0; lane < LANES; lane++)
                lanes[lane] = mix(lanes[lane], words[i + lane]);
    }
    return mix(mix(mix(lanes[0], lanes[1]), lanes[2]), lanes[3]);
}

static msv_seal *attach(msv_loan *loan, const char *what, const msv_region *region) {
    msv_seal *seal = region->bytes ? msv_pool_take(&loan->call->comm->context->pool, sizeof *seal) : NULL;
    if (!seal)
        return NULL;
    *seal = (msv_seal){.next = loan->seals, .what = what, .region = *region};
    msv_list_init(&seal->in_context);
    return loan->seals = seal;
}

void msv_seal_steady(msv_loan *loan, const char *what, const msv_region *region) {
    msv_seal *seal = attach(loan, what, region);
    if (seal) {
        seal->digest = digest_of(region);
        seal->lasts = true;
    }
}

static void seal_later(msv_loan *loan, const char *what, const msv_region *region, const msv_request *request,
                       const msv_transfer *receive) {
    msv_seal *seal = attach(loan, what, region);
    if (seal) {
        seal->request = request;
        seal->receive = receive;
        msv_list_append(&loan->call->comm->context->seals.to_take, &seal->in_context);
    }
}

void msv_seal_receive(msv_loan *loan, const msv_transfer *receive) {
    seal_later(loan, "the destination", &receive->data.region, NULL, receive);
}

void msv_seal_request(msv_request *request, const msv_buffer *source, const msv_buffer *destination) {
    msv_loan *loan = msv_request_loan(request);
    /* A call that has failed raises nothing more. The operation itself reports a wrong buffer. */
    msv_call quiet = {.comm = request->call->comm, .error = MSV_ERR_ARGUMENT};
    msv_region from = {0};
    msv_target to = {0};
    if (request->call->error || (source && !msv_source_resolve(&quiet, "", source, &from)) ||
        (destination && !msv_target_resolve(&quiet, "", destination, &to)))
        return;
    const bool meet = msv_target_meets(&to, &from);
    if (!meet)
        msv_seal_steady(loan, "the source", &from);
    /* A vector's storage may move. */
    if (to.vector)
        return;
    if (meet)
        seal_later(loan, "the source", &from, request, NULL);
    seal_later(loan, "the destination", &to.region, request, NULL);
}

static void take(msv_seal *seal, msv_context *context) {
    const msv_request *request = seal->request;
    if (request && request->call->error)
        return;
    if (request && request->kind == &msv_message_kind)
        seal->receive = &((const msv_message *)request)->receive;
    /* Data that has begun to move may be with MPI, which writes whenever it likes. */
    if (seal->receive ? seal->receive->done : request && !request->pending)
        seal->lasts = true;
    else if (seal->receive && seal->receive->stamp)
        msv_list_append(&context->seals.until_polling, &seal->in_context);
    else if (!seal->receive && request && !context->concurrent &&
             ((const msv_collective *)request)->phase <= MSV_PHASE_OPENING)
        msv_list_append(&context->seals.until_entering, &seal->in_context);
    else
        return;
    seal->digest = digest_of(&seal->region);
    seal->events = context->events;
}

void msv_seals_on_leaving(msv_context *context) {
    MSV_LIST_EACH (node, &context->seals.to_take) {
        msv_list_remove(node);
        take(MSV_CONTAINER(node, msv_seal, in_context), context);
    }
}

static void check_and_drop(const msv_context *context, msv_list *seals) {
    MSV_LIST_EACH (node, seals) {
        msv_seal *seal = MSV_CONTAINER(node, msv_seal, in_context);
        msv_list_remove(node);
        const bool is_untouched = seal->receive ? seal->receive->stamp != 0 : seal->events == context->events;
        seal->is_broken = is_untouched && digest_of(&seal->region) != seal->digest;
    }
}

void msv_seals_on_entering(msv_context *context) {
    check_and_drop(context, &context->seals.until_entering);
}

void msv_seals_on_polling(msv_context *context) {
    check_and_drop(context, &context->seals.until_polling);
}

void msv_seals_remove(msv_loan *loan) {
    msv_call *call = loan->call;
    while (loan->seals) {
        msv_seal *seal = loan->seals;
        const msv_region *region = &seal->region;
        if (seal->is_broken || (seal->lasts && digest_of(region) != seal->digest))
            msv_call_fail(call, MSV_ERR_STATE, "%s (%s at %p) was changed before its operation was finished",
                          seal->what, msv_amount_name(region->bytes, region->type).text,
                          (void *)region->base);
        loan->seals = seal->next;
        msv_list_remove(&seal->in_context);
        msv_pool_give(&call->comm->context->pool, seal, sizeof *seal);
    }
}
