/* Whether a shape names some byte twice, or two shapes share one. Bounds and gaps settle nearly every layout.
 * For the rest, the shape is cut into boxes (a run of bytes repeated along strided axes), a sweep finds the
 * pairs that come near each other, and each pair is a bounded linear Diophantine equation. Where too many
 * come near, the runs themselves are sorted. */
#include "data/layout/shape.h"

#include "base/compiler.h"
#include "base/memory.h"

#include <string.h>

enum { MAX_BOXES = 1 << 24, BASE_STEPS = 1 << 20, STEPS_PER_BOX = 64, DIGIT_BITS = 8, FEW_KEYS = 24 };
enum { FEW_RUNS = 3 }; /* to a box: sorting them costs less than one sweep that fails */

typedef struct keyed {
    size_t key, value;
} keyed;

static void sort_few(keyed *list, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const keyed entry = list[i];
        size_t at = i;
        for (; at > 0 && list[at - 1].key > entry.key; at--)
            list[at] = list[at - 1];
        list[at] = entry;
    }
}

/* An LSD radix sort. `list` has room for twice `count`. */
static void sort(keyed *list, size_t count) {
    size_t varying = 0;
    bool ascending = true;
    for (size_t i = 1; i < count; i++) {
        varying |= list[i].key ^ list[0].key;
        ascending &= list[i - 1].key <= list[i].key;
    }
    if (ascending || count <= FEW_KEYS) {
        sort_few(list, count);
        return;
    }
    const size_t mask = ((size_t)1 << DIGIT_BITS) - 1;
    while (varying) {
        const int shift = __builtin_ctzll(varying);
        size_t next[(1 << DIGIT_BITS) + 1] = {0};
        for (size_t i = 0; i < count; i++)
            next[(list[i].key >> shift & mask) + 1]++;
        for (size_t digit = 0; digit < mask; digit++)
            next[digit + 1] += next[digit];
        for (size_t i = 0; i < count; i++)
            list[count + next[list[i].key >> shift & mask]++] = list[i];
        memcpy(list, list + count, count * sizeof *list);
        varying &= ~(mask << shift);
    }
}

static size_t span_of(const msv_shape *shape, size_t bytes) {
    return shape ? (size_t)(shape->high - shape->low) : bytes;
}

/* Levels may be taken in any order. They are disjoint if the gap of each is at least the span of all those
 * with smaller gaps. */
static msv_overlap classify_levels(const msv_shape *shape) {
    keyed levels[MSV_LAYOUT_DEPTH];
    size_t count = 0;
    size_t span = 0;
    for (; shape && shape->kind != MSV_SHAPE_JOINED; shape = shape->item) {
        if (shape->gap == 0 || (shape->item && shape->item->overlap == MSV_OVERLAPPING))
            return MSV_OVERLAPPING;
        span = span_of(shape->item, shape->item_bytes);
        levels[count++] = (keyed){shape->gap, span_of(shape, 0) - span};
    }
    if (shape && shape->overlap != MSV_DISJOINT)
        return shape->overlap;
    sort_few(levels, count);
    for (size_t i = 0; i < count; span += levels[i++].value)
        if (levels[i].key < span)
            return MSV_OVERLAP_UNKNOWN;
    return MSV_DISJOINT;
}

static msv_overlap classify_parts(const msv_shape *shape, keyed *list) {
    msv_overlap worst = MSV_DISJOINT;
    for (size_t i = 0; i < shape->count; i++) {
        const msv_shape_part *part = &shape->parts[i];
        const ptrdiff_t low = part->offset + msv_shape_low(part->shape);
        list[i] = (keyed){(size_t)(low - shape->low), span_of(part->shape, msv_part_bytes(part))};
        if (part->shape && part->shape->overlap > worst)
            worst = part->shape->overlap;
    }
    sort(list, shape->count);
    for (size_t i = 1; i < shape->count && worst == MSV_DISJOINT; i++)
        if (list[i].key - list[i - 1].key < list[i - 1].value)
            worst = MSV_OVERLAP_UNKNOWN;
    return worst;
}

static size_t min_gap(const msv_shape *shape, keyed *list) {
    for (size_t i = 0; i < shape->count; i++)
        list[i] = (keyed){(size_t)(msv_item_offset(shape, i) - shape->low), 0};
    sort(list, shape->count);
    size_t gap = SIZE_MAX;
    for (size_t i = 1; i < shape->count; i++)
        gap = msv_min_size(gap, list[i].key - list[i - 1].key);
    return gap;
}

bool msv_shape_classify(msv_shape *shape) {
    if (shape->kind == MSV_SHAPE_STRIDED) {
        shape->gap = msv_magnitude(shape->stride);
        shape->overlap = classify_levels(shape);
    } else {
        keyed *list = msv_allocate(shape->count, 2 * sizeof *list);
        if (!list)
            return false;
        if (shape->kind == MSV_SHAPE_INDEXED)
            shape->gap = min_gap(shape, list);
        shape->overlap = shape->parts ? classify_parts(shape, list) : classify_levels(shape);
        msv_free(list);
    }
    if (shape->bytes > span_of(shape, 0))
        shape->overlap = MSV_OVERLAPPING;
    return true;
}

/* `stride` times a whole number from 0 to `max`. */
typedef struct term {
    ptrdiff_t stride, max;
} term;

/* Can the terms add up to something from `low` to `high`? They are sorted, smallest stride first. */
typedef struct equation {
    term terms[2 * MSV_LAYOUT_DEPTH];
    size_t count;
    ptrdiff_t low, high;
} equation;

/* Adds `stride` times a whole number from `min` to `max`. */
static void add_term(equation *sum, ptrdiff_t stride, ptrdiff_t min, ptrdiff_t max) {
    sum->low -= stride * min;
    sum->high -= stride * min;
    size_t at = 0;
    while (at < sum->count && sum->terms[at].stride < stride)
        at++;
    if (at == sum->count || sum->terms[at].stride != stride) {
        memmove(&sum->terms[at + 1], &sum->terms[at], (sum->count++ - at) * sizeof(term));
        sum->terms[at] = (term){stride, 0};
    }
    sum->terms[at].max += max - min;
}

static ptrdiff_t modulo(ptrdiff_t value, ptrdiff_t modulus) {
    return (value % modulus + modulus) % modulus;
}

/* The minimum of (start + step * x) mod modulus for x below count, as in Euclid's algorithm: a new minimum
 * can only come just after a wrap, and those values form such a progression modulo the step. */
static ptrdiff_t min_residue(ptrdiff_t count, ptrdiff_t modulus, ptrdiff_t step, ptrdiff_t start) {
    step %= modulus;
    start = modulo(start, modulus);
    const ptrdiff_t wraps = (start + step * (count - 1)) / modulus;
    if (wraps == 0 || step == 0)
        return start;
    const ptrdiff_t later = min_residue(wraps, step, modulus, start - wraps * modulus);
    return later < start ? later : start;
}

/* Returns false too when the steps run out. */
static bool solvable(const term *terms, size_t count, ptrdiff_t low, ptrdiff_t high, ptrdiff_t *steps) {
    --*steps;
    for (; count > 0 && terms->stride <= high - low + 1; terms++, count--)
        low -= terms->stride * terms->max;
    if (count == 0 || high < 0)
        return low <= 0 && high >= 0;

    const term top = terms[count - 1];
    ptrdiff_t rest = 0;
    size_t divisor = (size_t)top.stride;
    for (size_t i = 0; i + 1 < count; i++) {
        rest += terms[i].stride * terms[i].max;
        divisor = msv_gcd((size_t)terms[i].stride, divisor);
    }
    const ptrdiff_t first = low > rest ? (low - rest + top.stride - 1) / top.stride : 0;
    const ptrdiff_t last = high / top.stride < top.max ? high / top.stride : top.max;
    if (first > last || high % (ptrdiff_t)divisor > high - low)
        return false;
    if (count == 1)
        return true;
    if (count == 2)
        return min_residue(last - first + 1, terms->stride, top.stride, high - last * top.stride) <=
               high - low;
    for (ptrdiff_t x = first; x <= last && *steps > 0; x++)
        if (solvable(terms, count - 1, low - x * top.stride, high - x * top.stride, steps))
            return true;
    return false;
}

/* Axes form chains, which boxes share. Index 0 ends a chain. */
typedef struct chained_axis {
    term along;
    size_t next;
} chained_axis;

typedef struct box {
    ptrdiff_t low, run;
    size_t axis;
} box;

typedef struct search {
    msv_vec(chained_axis) axes;
    box *boxes;
    size_t count;
    size_t split; /* If not 0, only the boxes before this one are compared with the rest. */
    keyed *order;
    ptrdiff_t steps;
} search;

static bool add_axis(search *all, chained_axis axis) {
    if (!msv_vec_make_room(&all->axes, sizeof axis, all->axes.len + 1))
        return false;
    all->axes.data[all->axes.len++] = axis;
    return true;
}

static bool collect(search *all, const msv_shape *shape, size_t bytes, ptrdiff_t offset, size_t axis) {
    if (!shape) {
        all->boxes[all->count++] = (box){offset, (ptrdiff_t)bytes, axis};
        return true;
    }
    if (shape->kind == MSV_SHAPE_STRIDED && shape->gap == 0)
        return collect(all, shape->item, shape->item_bytes, offset, axis);
    if (shape->kind == MSV_SHAPE_STRIDED) {
        const term along = {(ptrdiff_t)shape->gap, (ptrdiff_t)shape->count - 1};
        offset += shape->stride < 0 ? shape->stride * along.max : 0;
        return add_axis(all, (chained_axis){along, axis}) &&
               collect(all, shape->item, shape->item_bytes, offset, all->axes.len - 1);
    }
    bool fits = true;
    for (size_t i = 0; i < shape->count && fits; i++) {
        const msv_child child = msv_child_of(shape, i);
        fits = collect(all, child.shape, child.bytes, offset + child.offset, axis);
    }
    return fits;
}

/* Two runs of one box differ first along some axis, and in any way along those after it. */
static bool overlaps_itself(search *all, const box *a) {
    const chained_axis *axes = all->axes.data;
    for (size_t first = a->axis; first; first = axes[first].next) {
        equation sum = {.low = 1 - a->run, .high = a->run - 1};
        for (size_t k = first; k; k = axes[k].next)
            add_term(&sum, axes[k].along.stride, k == first ? 1 : -axes[k].along.max, axes[k].along.max);
        if (solvable(sum.terms, sum.count, sum.low, sum.high, &all->steps))
            return true;
    }
    return false;
}

static bool boxes_overlap(search *all, const box *a, const box *b) {
    const chained_axis *axes = all->axes.data;
    equation sum;
    sum.count = 0;
    sum.low = b->low - a->low - a->run + 1;
    sum.high = b->low - a->low + b->run - 1;
    for (size_t k = a->axis; k; k = axes[k].next)
        add_term(&sum, axes[k].along.stride, 0, axes[k].along.max);
    for (size_t k = b->axis; k; k = axes[k].next)
        add_term(&sum, axes[k].along.stride, -axes[k].along.max, 0);
    return solvable(sum.terms, sum.count, sum.low, sum.high, &all->steps);
}

/* Boxes in order of their address modulo a period. */
typedef struct box_order {
    const keyed *list;
    size_t count;
} box_order;

static box_order order_boxes(search *all, size_t first, size_t end, ptrdiff_t period) {
    keyed *list = all->order + first;
    for (size_t i = first; i < end; i++)
        list[i - first] = (keyed){(size_t)modulo(all->boxes[i].low, period), i};
    sort(list, end - first);
    return (box_order){list, end - first};
}

/* Tries each box of `from` with those of `to` that start within its reach, modulo the period. */
static bool sweep_over(search *all, box_order from, box_order to, ptrdiff_t period) {
    const chained_axis *axes = all->axes.data;
    const bool is_own = from.list == to.list;
    for (size_t i = 0, next = 0; i < from.count && all->steps > 0; i++) {
        const box *a = &all->boxes[from.list[i].value];
        ptrdiff_t length = a->run;
        for (size_t k = a->axis; k; k = axes[k].next)
            length += axes[k].along.stride % period * axes[k].along.max;
        if (is_own && overlaps_itself(all, a))
            return true;
        while (next < to.count && (is_own ? next <= i : to.list[next].key < from.list[i].key))
            next++;
        for (size_t j = next, tried = is_own; tried < to.count && all->steps > 0; j++, tried++) {
            const keyed other = to.list[j % to.count];
            if (other.key + j / to.count * (size_t)period - from.list[i].key >= (size_t)length)
                break;
            if (boxes_overlap(all, a, &all->boxes[other.value]))
                return true;
        }
    }
    return false;
}

/* Tries the pairs that intersect when addresses are taken modulo `period`. With a matrix's row as the period,
 * its columns are short and far apart. The answer "no" counts only if steps are left. */
static bool sweep(search *all, ptrdiff_t period) {
    const box_order first = order_boxes(all, 0, all->split, period);
    const box_order rest = order_boxes(all, all->split, all->count, period);
    if (all->split == 0)
        return sweep_over(all, rest, rest, period);
    return sweep_over(all, first, rest, period) || sweep_over(all, rest, first, period);
}

static bool hold_boxes(search *all, size_t count) {
    all->boxes = msv_allocate(count, sizeof(box));
    all->order = msv_allocate(count, 2 * sizeof(keyed));
    return all->boxes && all->order && add_axis(all, (chained_axis){{0, 0}, 0});
}

static void end_search(search *all) {
    msv_free(all->axes.data);
    msv_free(all->boxes);
    msv_free(all->order);
}

/* There are no more than the shapes have bytes. */
static size_t count_runs(const search *all) {
    const chained_axis *axes = all->axes.data;
    size_t total = 0;
    for (size_t i = 0; i < all->count; i++) {
        size_t runs = 1;
        for (size_t k = all->boxes[i].axis; k; k = axes[k].next)
            runs *= (size_t)axes[k].along.max + 1;
        total += runs;
    }
    return total;
}

static void list_runs(search *runs, const chained_axis *axes, box whole) {
    if (whole.axis == 0) {
        runs->boxes[runs->count++] = whole;
        return;
    }
    const chained_axis axis = axes[whole.axis];
    for (ptrdiff_t i = 0; i <= axis.along.max; i++)
        list_runs(runs, axes, (box){whole.low + i * axis.along.stride, whole.run, axis.next});
}

/* Runs that come near each other do overlap, so one sweep of them takes linear time. */
static msv_flaw decide_by_runs(const search *all, size_t count, ptrdiff_t span, bool *overlaps) {
    search runs = {.steps = PTRDIFF_MAX};
    const bool fits = hold_boxes(&runs, count);
    for (size_t i = 0; fits && i < all->count; i++) {
        runs.split = i == all->split ? runs.count : runs.split;
        list_runs(&runs, all->axes.data, all->boxes[i]);
    }
    *overlaps = fits && sweep(&runs, span);
    end_search(&runs);
    return fits ? MSV_FLAW_NONE : MSV_FLAW_MEMORY;
}

/* Iterative deepening: the best period is not known, so each is tried with a budget of steps that grows. */
static msv_flaw decide(search *all, ptrdiff_t span, bool *overlaps) {
    const size_t max_steps = BASE_STEPS + STEPS_PER_BOX * all->count;
    const size_t periods = msv_min_size(all->axes.len, 4);
    const size_t runs = count_runs(all);
    if (runs <= MAX_BOXES && runs > all->count && runs <= FEW_RUNS * all->count)
        return decide_by_runs(all, runs, span, overlaps);
    for (size_t steps = 8 * all->count;; steps *= 8) {
        for (size_t k = 0; k < periods; k++) {
            all->steps = (ptrdiff_t)msv_min_size(steps, max_steps);
            *overlaps = sweep(all, k ? all->axes.data[k].along.stride : span);
            if (*overlaps || all->steps > 0)
                return MSV_FLAW_NONE;
        }
        if (runs <= MAX_BOXES && (runs <= 8 * steps || steps >= max_steps))
            return decide_by_runs(all, runs, span, overlaps);
        if (steps >= max_steps)
            return MSV_FLAW_UNDECIDED;
    }
}

msv_flaw msv_shape_overlaps(const msv_shape *shape, bool *overlaps) {
    *overlaps = shape->overlap == MSV_OVERLAPPING;
    if (shape->overlap != MSV_OVERLAP_UNKNOWN)
        return MSV_FLAW_NONE;
    if (shape->boxes > MAX_BOXES)
        return MSV_FLAW_UNDECIDED;
    search all = {0};
    msv_flaw flaw = MSV_FLAW_MEMORY;
    if (hold_boxes(&all, shape->boxes) && collect(&all, shape, 0, -shape->low, 0))
        flaw = decide(&all, shape->high - shape->low, overlaps);
    end_search(&all);
    return flaw;
}

msv_flaw msv_pieces_overlap(msv_piece a, msv_piece b, bool *overlap) {
    *overlap = false;
    if (a.bytes == 0 || b.bytes == 0)
        return a.flaw ? a.flaw : b.flaw;
    const ptrdiff_t a_low = a.offset + msv_shape_low(a.shape);
    const ptrdiff_t b_low = b.offset + msv_shape_low(b.shape);
    const ptrdiff_t a_high = a_low + (ptrdiff_t)span_of(a.shape, a.bytes);
    const ptrdiff_t b_high = b_low + (ptrdiff_t)span_of(b.shape, b.bytes);
    if (a_high <= b_low || b_high <= a_low)
        return MSV_FLAW_NONE;
    const ptrdiff_t low = a_low < b_low ? a_low : b_low;
    search all = {0};
    msv_flaw flaw = MSV_FLAW_MEMORY;
    if (hold_boxes(&all, (a.shape ? a.shape->boxes : 1) + (b.shape ? b.shape->boxes : 1)) &&
        collect(&all, a.shape, a.bytes, a.offset - low, 0)) {
        all.split = all.count;
        if (collect(&all, b.shape, b.bytes, b.offset - low, 0))
            flaw = decide(&all, (a_high > b_high ? a_high : b_high) - low, overlap);
    }
    end_search(&all);
    return flaw;
}
