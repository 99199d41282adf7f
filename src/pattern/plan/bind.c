/* Checking the arrays of a run against the plan and each other. */
#include "pattern/plan/state.h"

#include "ops/call/operator.h"

typedef struct binding {
    msv_call *call;
    msv_plan *plan;
    const msv_op *op; /* NULL for a copy */
    const msv_plan_options *options;
    const msv_plan_form *field; /* of the array at hand */
} binding;

MSV_INLINE const char *name_of(const binding *run, const char *usual) {
    return run->plan->field_count > 1 ? run->field->name : usual;
}

static bool holds_structs(msv_type type) {
    return msv_innermost_number(type).kind == MSV_KIND_OPAQUE;
}

/* For an array whose type differs from the plan's. A reduction may view the plan's rows or structs as
 * numbers. */
static bool check_other_type(const binding *run, const char *what, int side, msv_type type) {
    const msv_plan *plan = run->plan;
    if (run->op && msv_type_is_number(type) && run->field->type.kind == MSV_KIND_OPAQUE &&
        run->field->type.size % type.size == 0)
        return true;
    if (plan->has_frames && type.kind == MSV_KIND_OPAQUE)
        return msv_frame_check_type(run->call, what, &run->field->frames[side], run->field->type, type);
    if (msv_is_row_of(type, run->field->type) || (plan->picks_members && holds_structs(type)))
        return true;
    if (plan->field_count > 1)
        return msv_frame_check_type(run->call, what, &run->field->frames[side], run->field->type, type);
    const msv_type held = msv_innermost_number(type);
    return msv_call_fail(
        run->call, MSV_ERR_TYPE, "an array of %s was given to a plan for %s (%u bytes against %u)",
        msv_type_name(held).text, msv_type_name(run->field->type).text, held.size, run->field->type.size);
}

MSV_INLINE bool check_array(const binding *run, const char *what, int side, const msv_buffer *buffer,
                            const msv_region *region) {
    if (MSV_UNLIKELY(region->layout))
        return msv_call_fail(run->call, MSV_ERR_ARGUMENT, "a plan takes whole arrays, and not a view");
    if (MSV_UNLIKELY(buffer->form == MSV_FORM_VALUE) && run->plan->caller == MSV_PLAN_BEGUN)
        return msv_call_fail(run->call, MSV_ERR_ARGUMENT,
                             "%s is a value or a temporary, which would not last until msv_plan_end", what);
    return MSV_LIKELY(msv_types_match(region->type, run->field->type)) || run->plan->any_type ||
           check_other_type(run, what, side, region->type);
}

static bool check_other_length(const binding *run, const char *what, int side, const msv_plan_form *form,
                               const msv_region *array, size_t extent) {
    const msv_plan *plan = run->plan;
    if (array->bytes < extent) {
        const msv_type unit = plan->has_frames ? run->field->type : array->type;
        return msv_call_fail(run->call, MSV_ERR_TRUNCATE,
                             "%s is too short: it holds %s, and the plan needs %s", what,
                             msv_amount_name(array->bytes, unit).text,
                             msv_amount_name(msv_round_up(extent, unit.size), unit).text);
    }
    if (plan->has_frames)
        return msv_frame_check_size(run->call, what, &run->field->frames[side], run->field->type,
                                    array->bytes, MSV_ERR_TRUNCATE);
    /* A plan of ghosts takes the size for each id from the type, and untyped memory has none. */
    return !plan->any_type || form->row_bytes > 1 || run->options->width ||
           array->type.kind != MSV_KIND_BYTES || extent == 0 ||
           msv_call_fail(run->call, MSV_ERR_COUNT,
                         "%s has %zu bytes for %zu ids: give the bytes for each in .width", what,
                         array->bytes, extent);
}

MSV_INLINE bool check_length(const binding *run, const char *what, int side, const msv_plan_form *form,
                             const msv_region *array, size_t extent) {
    return MSV_LIKELY(array->bytes == extent) || check_other_length(run, what, side, form, array, extent);
}

MSV_INLINE const msv_plan_form *form_of(const binding *run, msv_type type) {
    msv_plan *plan = run->plan;
    const size_t width = run->options->width;
    size_t row_bytes = type.size;
    if (MSV_UNLIKELY(width > 1 &&
                     (!plan->any_type || __builtin_mul_overflow(row_bytes, width, &row_bytes)))) {
        msv_call_fail(run->call, MSV_ERR_ARGUMENT, ".width is %zu, %s", width,
                      plan->any_type ? "which overflows" : "but only a plan of ghosts takes one");
        return NULL;
    }
    return !plan->any_type || row_bytes == plan->forms->row_bytes
               ? run->field
               : msv_plan_form_for(run->call, plan, row_bytes);
}

static bool choose_reducer(const binding *run, msv_type given, msv_reducer *reducer) {
    const msv_plan *plan = run->plan;
    const msv_op op = *run->op;
    const bool as_given =
        plan->any_type || (run->field->type.kind == MSV_KIND_OPAQUE && msv_type_is_number(given));
    if (msv_has_owners(op))
        return msv_call_fail(run->call, MSV_ERR_ARGUMENT, "a plan cannot reduce with %s, which gives owners",
                             msv_op_name(op));
    const msv_reduce_options custom = {.combine = run->options->combine, .context = run->options->context};
    const msv_region values =
        msv_region_of(NULL, run->field->bytes[MSV_SEND_SIDE], as_given ? given : run->field->type);
    return msv_operator_bind(run->call, op, custom.combine ? &custom : NULL, &values, reducer);
}

MSV_INLINE bool bind_one_array(const binding *run, const char *what, const msv_buffer *buffer,
                               msv_plan_array *array, msv_type *type) {
    const msv_plan *plan = run->plan;
    /* Away from the root of a scatter or a gather, only one side has an array. */
    const int side =
        plan->has_frames && !run->field->frames[MSV_SEND_SIDE].elements ? MSV_RECV_SIDE : MSV_SEND_SIDE;
    msv_region whole;
    if (!msv_source_resolve(run->call, what, buffer, &whole) || !check_array(run, what, side, buffer, &whole))
        return false;
    if (MSV_UNLIKELY(buffer->read_only && run->field->bytes[!plan->from]))
        return msv_call_fail(run->call, MSV_ERR_ARGUMENT, "the array is const, and there is no .to");
    array->form = form_of(run, whole.type);
    if (!array->form)
        return false;
    const size_t *extent = array->form->extent;
    const size_t shift = plan->any_type ? extent[MSV_SEND_SIDE] : 0;
    if (!check_length(run, what, side, array->form, &whole,
                      msv_max_size(extent[MSV_SEND_SIDE], shift + extent[MSV_RECV_SIDE])))
        return false;
    array->base[MSV_SEND_SIDE] = whole.base;
    array->base[MSV_RECV_SIDE] = shift ? whole.base + shift : whole.base;
    *type = whole.type;
    return true;
}

static bool bind_two_arrays(const binding *run, bool is_first, const msv_buffer *from, const msv_buffer *to,
                            msv_plan_array *array, msv_type *type) {
    msv_call *call = run->call;
    const int side = run->plan->from;
    const char *source_name = name_of(run, is_first ? "the source" : "an array of .also");
    const char *target_name = name_of(run, is_first ? "the destination" : "an array of .also_to");
    msv_region source;
    msv_target target;
    if (!msv_source_resolve(call, source_name, from, &source) ||
        !check_array(run, source_name, side, from, &source) ||
        !msv_target_resolve(call, target_name, to, &target) ||
        !check_array(run, target_name, !side, to, &target.region) ||
        (run->plan->any_type && !msv_check_types(call, source.type, target.region.type)))
        return false;
    *type = target.region.type.kind == MSV_KIND_BYTES ? source.type : target.region.type;
    array->form = form_of(run, *type);
    if (!array->form ||
        !check_length(run, source_name, side, array->form, &source, array->form->extent[side]))
        return false;
    const size_t extent = array->form->extent[!side];
    if (target.vector && run->op)
        return msv_call_fail(call, MSV_ERR_ARGUMENT,
                             "a reduction reads its destination, so a vector needs msv_of");
    if (target.vector && msv_target_overlaps(&target, &source))
        return msv_call_fail(call, MSV_ERR_OVERLAP, "the source overlaps the vector that is its destination");
    if (target.vector &&
        !msv_target_fit(call, &target, run->plan->has_frames ? extent : msv_round_up(extent, target.unit)))
        return false;
    /* A vector has no old content, so what the layouts do not write is set to zero. */
    if (target.vector && target.region.bytes &&
        (run->plan->folds || array->form->bytes[!side] != target.region.bytes))
        memset(target.region.base, 0, target.region.bytes);
    array->base[side] = source.base;
    array->base[!side] = target.region.base;
    return target.vector || check_length(run, target_name, !side, array->form, &target.region, extent);
}

static bool sides_overlap(const msv_plan_array *a, int a_side, const msv_plan_array *b, int b_side) {
    const msv_region left = msv_region_of(a->base[a_side], a->form->extent[a_side], MSV_BYTE_TYPE);
    const msv_region right = msv_region_of(b->base[b_side], b->form->extent[b_side], MSV_BYTE_TYPE);
    return msv_regions_overlap(&left, &right);
}

/* Compares array `index` with itself and with those before it. */
MSV_INLINE bool check_apart(const binding *run, size_t index) {
    const msv_plan *plan = run->plan;
    const msv_plan_array *array = &plan->arrays[index];
    const int from = plan->from;
    const bool in_place = array->base[from] == array->base[!from] && !plan->apart && !plan->any_type;
    if (!in_place && sides_overlap(array, from, array, !from))
        return msv_call_fail(run->call, MSV_ERR_OVERLAP, "the source and the destination overlap%s",
                             plan->apart ? ": this plan needs a second array, in .to" : "");
    for (size_t i = 0; i < index; i++) {
        const msv_plan_array *other = &plan->arrays[i];
        if (sides_overlap(array, !from, other, !from) || sides_overlap(array, from, other, !from) ||
            sides_overlap(array, !from, other, from))
            return msv_call_fail(run->call, MSV_ERR_OVERLAP, "arrays %zu and %zu of the run overlap", i + 1,
                                 index + 1);
    }
    return true;
}

static bool check_lists(msv_call *call, const msv_plan_options *options) {
    const size_t wanted = msv_buffer_given(&options->to) ? options->also.count : 0;
    if (options->also_to.count != wanted &&
        (msv_buffer_given(&options->to) || options->also_to.count != options->also.count))
        return msv_call_fail(call, MSV_ERR_COUNT, ".also has %zu arrays, and .also_to has %zu",
                             options->also.count, options->also_to.count);
    return ((options->also.arrays || !options->also.count) &&
            (options->also_to.arrays || !options->also_to.count) && options->also.count < SIZE_MAX) ||
           msv_call_fail(call, MSV_ERR_ARGUMENT, "a list of %zu arrays is NULL or too long",
                         options->also.count);
}

/* Sizing a vector for one destination must not move the run's other arrays. */
static bool check_vectors(msv_call *call, const msv_buffer *array, const msv_plan_options *options) {
    for (size_t i = 0; i <= options->also_to.count; i++) {
        const msv_buffer *target = i ? &options->also_to.arrays[i - 1] : &options->to;
        for (size_t k = 0; msv_buffer_is_vector(target) && k <= options->also_to.count; k++)
            if (k != i && !(msv_check_apart(call, "a destination", target, "another array's source",
                                            k ? &options->also.arrays[k - 1] : array) &&
                            msv_check_apart(call, "a destination", target, "another",
                                            k ? &options->also_to.arrays[k - 1] : &options->to)))
                return false;
    }
    return true;
}

MSV_INLINE bool is_plain(const msv_op *op, const msv_plan_options *options) {
    return !op && !options->backward && !msv_buffer_given(&options->to) && !options->also_to.count;
}

MSV_INLINE bool is_same_span(const msv_buffer *given, const msv_buffer *before) {
    return given->form == MSV_FORM_SPAN && before->form == MSV_FORM_SPAN && given->data == before->data &&
           given->count == before->count && !given->layout && given->size == before->size &&
           given->kind == before->kind && given->row == before->row && given->read_only == before->read_only;
}

/* A time loop gives the same arrays again and again, and on small tiles checking them shows. */
MSV_INLINE bool repeats(const msv_plan *plan, const msv_buffer *array, const msv_plan_options *options) {
    const msv_array_list also = options->also;
    bool is_same = plan->is_plain && options->width == plan->width && also.count == plan->array_count - 1 &&
                   (also.arrays || !also.count) && is_same_span(array, &plan->arrays->given);
    for (size_t i = 0; is_same && i < also.count; i++)
        is_same = is_same_span(&also.arrays[i], &plan->arrays[i + 1].given);
    return is_same;
}

bool msv_plan_bind(msv_call *call, msv_plan *plan, const msv_buffer *array, const msv_op *op,
                   const msv_plan_options *options) {
    static const msv_plan_options none;
    binding run = {call, plan, op, options ? options : &none, plan->forms};
    const bool plain = is_plain(op, run.options) && !call->error;
    plan->repeats = plain && repeats(plan, array, run.options);
    if (plan->repeats)
        return true;
    const size_t count = 1 + run.options->also.count;
    plan->is_plain = false;
    plan->from = op || run.options->backward ? MSV_RECV_SIDE : MSV_SEND_SIDE;
    plan->folds = op || (run.options->backward && !plan->disjoint);
    plan->bytes_due = 0;
    if (MSV_UNLIKELY(plan->field_count > 1 && count != plan->field_count))
        return msv_call_fail(
            call, MSV_ERR_COUNT,
            "the plan has %zu fields, but the run has %zu array%s: give one for each, in their order",
            plan->field_count, count, count == 1 ? "" : "s");
    if (options && (!check_lists(call, options) || !check_vectors(call, array, options) ||
                    !msv_plan_reserve_arrays(call, plan, count)))
        return false;

    size_t widest = 1;
    for (size_t i = 0; i < count; i++) {
        run.field = i && plan->field_count > 1 ? run.field->next : run.field;
        msv_plan_array *bound = &plan->arrays[i];
        const msv_buffer *from = i ? &run.options->also.arrays[i - 1] : array;
        const msv_buffer *to =
            i && run.options->also_to.count ? &run.options->also_to.arrays[i - 1] : &run.options->to;
        msv_type type = run.field->type;
        if (!(msv_buffer_given(to)
                  ? bind_two_arrays(&run, i == 0, from, to, bound, &type)
                  : bind_one_array(&run, name_of(&run, i ? "an array of .also" : "the array"), from, bound,
                                   &type)) ||
            !check_apart(&run, i))
            return false;
        bound->given = *from;
        bound->reducer = (msv_reducer){.size = bound->form->row_bytes};
        if (op && !choose_reducer(&run, type, &bound->reducer))
            return false;
        const msv_type sent = plan->any_type ? type : run.field->type;
        plan->message_type = i == 0 || msv_types_equal(sent, plan->message_type) ? sent : MSV_BYTE_TYPE;
        widest = msv_max_size(widest, bound->reducer.size);
        plan->bytes_due += bound->form->bytes[!plan->from];
    }
    plan->array_count = count;
    plan->width = run.options->width;
    plan->is_plain = plain;
    return !plan->folds || msv_plan_reserve_staging(call, plan, plan->bytes_due, widest);
}
