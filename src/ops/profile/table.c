#include "ops/profile/table.h"

#include <math.h>
#include <string.h>

enum { FIRST_PLACES = 64 };

static uint64_t mix(uint64_t key, uint64_t word) {
    key = (key ^ word) * 0x9e3779b97f4a7c15U;
    return key ^ key >> 32;
}

static uint64_t mix_text(uint64_t key, const char *text) {
    size_t left = strlen(text);
    key = mix(key, left);
    uint64_t word = 0;
    for (; left >= sizeof word; left -= sizeof word, text += sizeof word) {
        memcpy(&word, text, sizeof word);
        key = mix(key, word);
    }
    for (word = 0; left; left--)
        word = word << 8 | (unsigned char)*text++;
    return mix(key, word);
}

uint64_t msv_profile_key(uint64_t parent, const char *name, msv_site site) {
    const uint64_t key = mix_text(mix(parent + 1, (uint64_t)site.line), name);
    return (site.file ? mix_text(key, site.file) : key) | (uint64_t)1 << 63;
}

static uint32_t *place_of(const msv_profile_table *table, uint64_t key) {
    const size_t mask = table->place_count - 1;
    size_t at = key & mask;
    while (table->places[at] && table->rows.data[table->places[at] - 1].key != key)
        at = (at + 1) & mask;
    return &table->places[at];
}

msv_profile_row *msv_profile_find(const msv_profile_table *table, uint64_t key) {
    const uint32_t number = table->places ? *place_of(table, key) : 0;
    return number ? &table->rows.data[number - 1] : NULL;
}

static bool make_room(msv_profile_table *table) {
    if (!msv_vec_make_room(&table->rows, sizeof(msv_profile_row), table->rows.len + 1))
        return false;
    if (2 * table->rows.len < table->place_count)
        return true;
    const size_t count = msv_max_size(2 * table->place_count, FIRST_PLACES);
    uint32_t *places = msv_allocate_zeroed(count, sizeof *places);
    if (!places)
        return false;
    msv_free(table->places);
    table->places = places;
    table->place_count = count;
    for (size_t i = 0; i < table->rows.len; i++)
        *place_of(table, table->rows.data[i].key) = (uint32_t)i + 1;
    return true;
}

msv_profile_row *msv_profile_add(msv_profile_table *table, const msv_profile_row *row) {
    if ((row->parent && !msv_profile_find(table, row->parent)) || !make_room(table)) {
        table->is_incomplete = true;
        return NULL;
    }
    table->rows.data[table->rows.len] = *row;
    *place_of(table, row->key) = (uint32_t)++table->rows.len;
    return &table->rows.data[table->rows.len - 1];
}

/* A newcomer takes the smallest entry with its time, so no rank that matters is lost (Metwally, Agrawal and
 * El Abbadi's space-saving count). */
static void add_culprit(msv_profile_row *row, msv_rank_seconds culprit) {
    msv_rank_seconds *chosen = row->culprits;
    for (msv_rank_seconds *known = row->culprits; known < row->culprits + MSV_ROW_CULPRITS; known++) {
        if (known->rank == culprit.rank && known->seconds > 0) {
            chosen = known;
            break;
        }
        if (known->seconds < chosen->seconds)
            chosen = known;
    }
    *chosen = (msv_rank_seconds){chosen->seconds + culprit.seconds, culprit.rank};
}

void msv_profile_blame(msv_profile_row *row, int rank, double seconds) {
    row->late += seconds;
    if (rank < 0)
        row->unexplained += seconds;
    else
        add_culprit(row, (msv_rank_seconds){seconds, rank});
}

static void add_traffic(msv_profile_row *sum, const msv_profile_row *row) {
    sum->bytes += row->bytes;
    sum->late += row->late;
    sum->unexplained += row->unexplained;
    for (size_t i = 0; i < MSV_ROW_CULPRITS; i++)
        if (row->culprits[i].seconds > 0)
            add_culprit(sum, row->culprits[i]);
}

void msv_profile_close(msv_profile_table *table, int rank) {
    for (size_t i = table->rows.len; i-- > 0;) {
        msv_profile_row *row = &table->rows.data[i];
        row->ranks = 1;
        row->min = row->max = row->seconds;
        row->min_late = (msv_rank_seconds){row->late, rank};
        if (row->parent)
            add_traffic(msv_profile_find(table, row->parent), row);
    }
}

void msv_profile_merge(msv_profile_table *table, const msv_profile_row *row) {
    msv_profile_row *sum = msv_profile_find(table, row->key);
    if (!sum) {
        (void)msv_profile_add(table, row);
        return;
    }
    sum->never_ended = sum->never_ended || row->never_ended;
    sum->ranks += row->ranks;
    sum->calls += row->calls;
    sum->seconds += row->seconds;
    sum->min = fmin(sum->min, row->min);
    sum->max = fmax(sum->max, row->max);
    if (row->min_late.seconds < sum->min_late.seconds)
        sum->min_late = row->min_late;
    add_traffic(sum, row);
}

void msv_profile_clear(msv_profile_table *table) {
    msv_free(table->rows.data);
    msv_free(table->places);
    *table = (msv_profile_table){0};
}
