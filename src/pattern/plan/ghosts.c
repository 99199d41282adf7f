/* The plan of an unstructured mesh, by a distributed directory (a rendezvous algorithm). Each id hashes to a
 * home rank. Ranks send their owned and needed ids there, the home replies with each needed id's owner, and
 * the ranks then tell the owners which rows they need. That takes three sparse exchanges. */
#include "pattern/plan/plan.h"

#include "ops/call/integers.h"
#include "pattern/exchange/sparse.h"

#include <inttypes.h>
#include <stdio.h>

/* Ids that are close share a home, so a rank with a range of them has few homes to write to. There, a short
 * run of them shares cache lines. */
enum { IDS_IN_BLOCK = 4096, IDS_IN_RUN = 8 };

typedef struct id_record {
    uint64_t id;
    uint64_t place; /* twice the index in the rank's list, and 1 more if the id is needed */
} id_record;

typedef struct reply {
    size_t ghost, row; /* the index among the needed ids, and among the owner's */
    int64_t owner;
} reply;

typedef struct owner {
    const id_record *record; /* NULL where the table is free */
    int rank;
} owner;

typedef struct mesh {
    msv_workspace work;
    size_t owned, needed;
    bool is_signed;
    msv_vec(id_record) records;
    msv_vec(reply) replies;
    msv_vec(size_t) rows; /* that other ranks need */
} mesh;

static uint64_t hash(uint64_t value) {
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93U;
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15U;
    return value ^ value >> 32;
}

static msv_type_text id_text(const mesh *m, uint64_t id) {
    msv_type_text out;
    if (m->is_signed)
        snprintf(out.text, sizeof out.text, "%" PRId64, (int64_t)id);
    else
        snprintf(out.text, sizeof out.text, "%" PRIu64, id);
    return out;
}

static void write_records(msv_call *call, const msv_region *ids, size_t count, bool needed,
                          id_record *records, int *homes) {
    for (size_t i = 0; i < count; i++) {
        int64_t id = 0;
        if (ids->type.size == sizeof id) /* all 64 bits count, as in a hash or a Morton key */
            msv_region_read(ids, i * sizeof id, &id, sizeof id);
        else
            msv_integer_read(call, "the ids", ids, i, &id);
        records[i] = (id_record){(uint64_t)id, 2 * i + needed};
        homes[i] = (int)((hash((uint64_t)id / IDS_IN_BLOCK) >> 32) * (uint64_t)call->comm->size >> 32);
    }
}

static void send_ids_home(mesh *m, const msv_buffer *owned, const msv_buffer *needed, msv_shares *arrived) {
    msv_workspace work;
    msv_workspace_open(&work, m->work.call);
    msv_load load = msv_no_load();
    msv_region own_ids;
    msv_region ghost_ids;
    if (msv_list_resolve(work.call, "the owned ids", owned, &own_ids, &m->owned) &&
        msv_list_resolve(work.call, "the needed ids", needed, &ghost_ids, &m->needed)) {
        m->is_signed = own_ids.type.kind == MSV_KIND_SIGNED || ghost_ids.type.kind == MSV_KIND_SIGNED;
        const size_t count = m->owned + m->needed;
        id_record *records = msv_workspace_take(&work, count, sizeof *records);
        int *homes = msv_workspace_take(&work, count, sizeof *homes);
        if (records && homes) {
            write_records(work.call, &own_ids, m->owned, false, records, homes);
            write_records(work.call, &ghost_ids, m->needed, true, records + m->owned, homes + m->owned);
            const msv_region all = msv_region_of(records, count * sizeof *records, msv_type_of(id_record));
            msv_load_sort(&work, &all, (msv_peers){homes, count}, &load);
        }
    }
    msv_sparse_step(&m->work, &load, msv_into(&m->records), arrived, NULL);
    msv_workspace_close(&work);
}

/* A hash table with linear probing. `slots` is a power of two. */
static owner *look_up(owner *table, size_t slots, uint64_t id) {
    size_t at = (hash(id / IDS_IN_RUN) + id % IDS_IN_RUN) & (slots - 1);
    while (table[at].record && table[at].record->id != id)
        at = (at + 1) & (slots - 1);
    return &table[at];
}

static bool insert_owners(mesh *m, msv_shares senders, owner *table, size_t slots) {
    const id_record *next = m->records.data;
    for (size_t i = 0; i < senders.count; i++) {
        const int rank = senders.list[i].rank;
        for (const id_record *end = next + senders.list[i].bytes / sizeof *next; next < end; next++) {
            if (next->place & 1)
                continue;
            owner *slot = look_up(table, slots, next->id);
            if (slot->record)
                return msv_call_fail(
                    m->work.call, MSV_ERR_ARGUMENT,
                    "id %s is owned twice: by rank %d (entry %" PRIu64 ") and by rank %d (entry %" PRIu64 ")",
                    id_text(m, next->id).text, slot->rank, slot->record->place / 2, rank, next->place / 2);
            *slot = (owner){next, rank};
        }
    }
    return true;
}

static void write_replies(mesh *m, msv_shares senders, msv_load *load) {
    size_t wanted = 0;
    for (size_t i = 0; i < m->records.len; i++)
        wanted += m->records.data[i].place & 1;
    size_t slots = 1;
    while (slots <= (m->records.len - wanted) / 2 * 3 + 1)
        slots *= 2;
    owner *table = msv_workspace_take(&m->work, slots, sizeof *table);
    reply *replies = msv_workspace_take(&m->work, wanted, sizeof *replies);
    load->shares.list = msv_workspace_take(&m->work, senders.count, sizeof(msv_share));
    if (!table || !replies || !load->shares.list ||
        !insert_owners(m, senders, memset(table, 0, slots * sizeof *table), slots))
        return;
    load->data = msv_region_of(replies, wanted * sizeof *replies, msv_type_of(reply));
    const id_record *next = m->records.data;
    for (size_t i = 0; i < senders.count; i++) {
        const int rank = senders.list[i].rank;
        for (const id_record *end = next + senders.list[i].bytes / sizeof *next; next < end; next++) {
            if (!(next->place & 1))
                continue;
            const owner *found = look_up(table, slots, next->id);
            if (!found->record) {
                msv_call_fail(m->work.call, MSV_ERR_ARGUMENT,
                              "nobody owns id %s, which rank %d needs (entry %" PRIu64 ")",
                              id_text(m, next->id).text, rank, next->place / 2);
                return;
            }
            *replies++ = (reply){next->place / 2, found->record->place / 2, found->rank};
            msv_shares_add(&load->shares, rank, sizeof *replies);
        }
    }
}

/* Orders the ghosts by owner. `ghosts` gets their own indices, and `rows` their owners'. */
static void sort_ghosts(mesh *m, msv_load *ghosts, msv_load *rows) {
    int *owners = msv_workspace_take(&m->work, m->needed, sizeof *owners);
    size_t *indices = msv_workspace_take(&m->work, m->needed, sizeof *indices);
    if (!owners || !indices)
        return;
    const msv_region list = msv_region_of(indices, m->needed * sizeof *indices, msv_type_of(size_t));
    const msv_peers to = {owners, m->needed};
    for (size_t i = 0; i < m->replies.len; i++) {
        owners[m->replies.data[i].ghost] = (int)m->replies.data[i].owner;
        indices[m->replies.data[i].ghost] = m->replies.data[i].row;
    }
    msv_load_sort(&m->work, &list, to, rows);
    for (size_t i = 0; i < m->needed; i++)
        indices[i] = i;
    msv_load_sort(&m->work, &list, to, ghosts);
}

/* The plan starts out ready for doubles. */
static msv_plan *make_plan(mesh *m, msv_shares readers, const msv_load *ghosts) {
    static const size_t no_rows[1];
    msv_call *call = m->work.call;
    const msv_plan_spec spec = {
        .type = msv_type_of(double),
        .extent = {m->owned * sizeof(double), m->needed * sizeof(double)},
        .reduces = true,
        .rows = {m->rows.data ? m->rows.data : no_rows, (const size_t *)(const void *)ghosts->data.base}};
    const msv_shares shares[MSV_SIDES] = {readers, ghosts->shares};
    msv_entry_list entries = {0};
    for (msv_side side = MSV_SEND_SIDE; side < MSV_SIDES; side++) {
        const size_t *rows = spec.rows[side];
        for (size_t i = 0; i < shares[side].count && !call->error; i++) {
            const size_t count = shares[side].list[i].bytes / sizeof *rows;
            msv_entry_add(call, &entries, side, shares[side].list[i].rank,
                          msv_layout_make_indexed(spec.type, msv_span(rows, count), 1));
            rows += count;
        }
    }
    return msv_plan_of_entries(call, &entries, spec);
}

msv_plan *msv_plan_ghosts_at(msv_comm *comm, msv_buffer owned, msv_buffer needed, const msv_options *options,
                             msv_site site) {
    msv_call call;
    if (!msv_call_enter(&call, comm, "msv_plan_ghosts", MSV_SITE(options, site)))
        return NULL;
    msv_call_mix_text(&call, "ghosts");
    mesh m = {0};
    msv_workspace_open(&m.work, &call);
    msv_shares senders;
    send_ids_home(&m, &owned, &needed, &senders);

    msv_load replies = msv_no_load();
    if (!call.error)
        write_replies(&m, senders, &replies);
    msv_vec_release(&m.records);
    msv_sparse_step(&m.work, &replies, msv_into(&m.replies), NULL, NULL);

    msv_load ghosts = msv_no_load();
    msv_load rows = msv_no_load();
    msv_shares readers;
    if (!call.error)
        sort_ghosts(&m, &ghosts, &rows);
    msv_vec_release(&m.replies);
    msv_sparse_step(&m.work, &rows, msv_into(&m.rows), &readers, NULL);

    msv_plan *plan = make_plan(&m, readers, &ghosts);
    msv_vec_release(&m.rows);
    msv_workspace_close(&m.work);
    msv_call_end(&call);
    return plan;
}
