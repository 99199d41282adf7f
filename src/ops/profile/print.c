/* A profile as text. */
#include "ops/profile/table.h"

#include "base/error.h"
#include "transport/node/obstacle.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = 512, PIECE_BYTES = 4096 };

typedef struct page {
    const msv_profile_table *table;
    char text[PIECE_BYTES]; /* a pipe takes this much in one piece */
} page;

static void put_line(page *out, const char *line) {
    if (strlen(out->text) + strlen(line) + 2 >= sizeof out->text) {
        msv_report(out->text);
        out->text[0] = '\0';
    }
    msv_text_append(out->text, sizeof out->text, "%s%s", out->text[0] ? "\n" : "", line);
}

/* Rows with one parent stand together, the longest first. */
static int by_parent_then_time(const void *a, const void *b) {
    const msv_profile_row *first = a;
    const msv_profile_row *second = b;
    if (first->parent != second->parent)
        return first->parent < second->parent ? -1 : 1;
    return (first->max < second->max) - (first->max > second->max);
}

static size_t first_child(const msv_profile_table *table, uint64_t parent) {
    size_t low = 0;
    for (size_t high = table->rows.len; low < high;) {
        const size_t middle = (low + high) / 2;
        if (table->rows.data[middle].parent < parent)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Negative if it is not known. */
static int latest_rank(const msv_profile_row *row) {
    /* If all ranks here waited about as long, the late one made its call elsewhere, or they took turns. */
    const bool stands_out = row->min_late.seconds < row->late / row->ranks / 2;
    msv_rank_seconds worst = {row->unexplained, stands_out ? row->min_late.rank : -1};
    for (size_t i = 0; i < MSV_ROW_CULPRITS; i++)
        if (row->culprits[i].seconds > worst.seconds)
            worst = row->culprits[i];
    return worst.rank;
}

static void put_row(page *out, const msv_profile_row *row, int depth) {
    char culprit[16] = "";
    const int rank = row->late > 0 ? latest_rank(row) : -1;
    if (rank < 0)
        msv_text_append(culprit, sizeof culprit, row->late > 0 ? "?" : "-");
    else
        msv_text_append(culprit, sizeof culprit, "%d", rank);
    char line[LINE_BYTES] = "";
    msv_text_append(line, sizeof line, "%6d %10" PRIu64 " %13" PRIu64 " %11.6f %11.6f %11.6f %11.6f %6s  %*s",
                    row->ranks, row->calls, row->bytes, row->min, row->seconds / row->ranks, row->max,
                    row->late / row->ranks, culprit, 2 * depth, "");
    msv_text_append(line, sizeof line, row->is_timer ? "[%s] at %s:%d%s" : "%s at %s:%d%s", row->name,
                    row->file, row->line, row->never_ended ? " (never ended)" : "");
    put_line(out, line);
}

/* As deep as timers nest. */
static void put_rows(page *out, uint64_t parent, int depth) {
    const msv_profile_table *table = out->table;
    for (size_t i = first_child(table, parent); i < table->rows.len; i++) {
        const msv_profile_row *row = &table->rows.data[i];
        if (row->parent != parent)
            return;
        put_row(out, row, depth);
        if (row->is_timer)
            put_rows(out, row->key, depth + 1);
    }
}

static void put_share(page *out) {
    uint64_t all = 0;
    uint64_t served = 0;
    for (size_t i = 0; i < out->table->rows.len; i++) {
        const msv_profile_row *row = &out->table->rows.data[i];
        all += row->calls;
        served += row->is_passed_on ? 0 : row->calls;
    }
    char line[LINE_BYTES] = "";
    msv_text_append(line, sizeof line, "missive: served %" PRIu64 " of %" PRIu64 " calls (%.1f%%)", served,
                    all, all ? 100 * (double)served / (double)all : 0);
    put_line(out, line);
}

void msv_profile_print(msv_profile_table *table, int ranks) {
    page out = {.table = table};
    msv_text_append(out.text, sizeof out.text,
                    "missive: profile of %d rank%s; times are seconds on one rank\n"
                    "%6s %10s %13s %11s %11s %11s %11s %6s  %s",
                    ranks, ranks == 1 ? "" : "s", "ranks", "calls", "bytes", "min", "mean", "max", "waiting",
                    "for", "call or [timer]");
    if (table->rows.len)
        qsort(table->rows.data, table->rows.len, sizeof *table->rows.data, by_parent_then_time);
    put_rows(&out, 0, 0);
    if (table->is_of_mpi_calls)
        put_share(&out);
    if (table->is_incomplete)
        put_line(&out, "missive: memory ran out, so the profile lacks some calls");
    if (table->obstacles) {
        char line[LINE_BYTES] = "missive: some ranks on one node talked through MPI, since ";
        msv_text_append(line, sizeof line, "%s", msv_obstacle_text(table->obstacles));
        put_line(&out, line);
    }
    msv_report(out.text);
}
