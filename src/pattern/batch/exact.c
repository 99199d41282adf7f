/* An exact sum is one allreduce of the ranks' fixed-point totals. */
#include "pattern/batch/exact.h"

#include "ops/coll/steps.h"

#include <missive/exact.h>
#include <stdio.h>

static bool resolve_array(msv_call *call, const char *what, const msv_buffer *buffer, msv_region *terms) {
    if (!msv_source_resolve(call, what, buffer, terms))
        return false;
    return msv_is_float_or_double(terms->type) || (terms->type.kind == MSV_KIND_BYTES && terms->bytes == 0) ||
           msv_call_fail(call, MSV_ERR_TYPE, "%s holds %s, but exact sums take float or double", what,
                         msv_amount_name(terms->bytes, terms->type).text);
}

bool msv_terms_resolve(msv_call *call, const msv_buffer *x, const msv_buffer *y, msv_region *x_terms,
                       msv_region *y_terms) {
    if (!y)
        return resolve_array(call, "the source", x, x_terms);
    if (!resolve_array(call, "the first array", x, x_terms) ||
        !resolve_array(call, "the second array", y, y_terms))
        return false;
    const bool same_type = msv_types_match(x_terms->type, y_terms->type);
    return (same_type && x_terms->bytes == y_terms->bytes) ||
           msv_call_fail(call, same_type ? MSV_ERR_COUNT : MSV_ERR_TYPE,
                         "the first array holds %s, but the second %s",
                         msv_amount_name(x_terms->bytes, x_terms->type).text,
                         msv_amount_name(y_terms->bytes, y_terms->type).text);
}

void msv_terms_add_up(msv_total *total, const msv_region *x, const msv_region *y) {
    msv_accumulator sum;
    msv_accumulator_clear(&sum, y != NULL);
    msv_accumulate_arrays(&sum, msv_cpu_simd(), x, y);
    msv_total_of(total, &sum, y != NULL);
}

typedef struct operands {
    msv_subject subject;
    msv_region x, y;
} operands;

static void describe(const msv_subject *subject, char *text, size_t capacity) {
    const msv_region *x = &MSV_CONTAINER(msv_unconst(subject), operands, subject)->x;
    (void)snprintf(text, capacity, "%s", msv_amount_name(x->bytes, x->type).text);
}

static double sum_over_ranks(msv_comm *comm, const char *name, const msv_buffer *x, const msv_buffer *y,
                             const msv_exact_options *options, msv_site site) {
    msv_call call;
    if (!msv_call_enter(&call, comm, name, MSV_SITE(options, site)))
        return 0;
    operands terms;
    terms.subject.describe = describe;
    call.subject = &terms.subject;
    if (!msv_terms_resolve(&call, x, y, &terms.x, &terms.y))
        terms.x = terms.y = msv_no_region();

    msv_total mine;
    msv_total all;
    all.seen = 0;
    msv_terms_add_up(&mine, &terms.x, y ? &terms.y : NULL);
    const msv_type element = msv_type_make(MSV_KIND_OPAQUE, msv_total_size(y != NULL));
    static const msv_reduce_options adding = {.combine = msv_totals_add, .commutes = true};
    msv_call_mix_text(&call, "exact");
    msv_reduce_run(&call, MSV_ALLREDUCE, msv_buffer_make(MSV_FORM_SPAN, &mine, 1, element, true),
                   msv_buffer_make(MSV_FORM_SPAN, &all, 1, element, false), MSV_CUSTOM, &adding);

    /* The type travels in the total and not in the signature, since a rank with no terms need not know it. */
    double result = 0;
    if (!call.error && all.seen & MSV_EXACT_FLOATS && all.seen & MSV_EXACT_DOUBLES)
        msv_call_fail(&call, MSV_ERR_MISMATCH, "some ranks give float and others double; this rank gives %s",
                      msv_amount_name(terms.x.bytes, terms.x.type).text);
    if (!call.error)
        result = msv_total_round(&all, all.seen & MSV_EXACT_FLOATS && !(options && options->as_double));
    msv_call_end(&call);
    return result;
}

double msv_sum_exact_at(msv_comm *comm, msv_buffer x, const msv_exact_options *options, msv_site site) {
    return sum_over_ranks(comm, "msv_sum_exact", &x, NULL, options, site);
}

double msv_dot_exact_at(msv_comm *comm, msv_buffer x, msv_buffer y, const msv_exact_options *options,
                        msv_site site) {
    return sum_over_ranks(comm, "msv_dot_exact", &x, &y, options, site);
}
