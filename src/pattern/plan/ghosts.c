/* The plan of an unstructured mesh. No rank knows who owns what, so each id has a home rank, where its owner
 * and those who need it meet. The home tells the needy where the id lies, and they tell the owner. */
#include "pattern/plan/plan.h"

#include "ops/call/integers.h"
#include "pattern/exchange/sparse.h"

#include <inttypes.h>
#include <stdio.h>

/* Ids that are close share a home, so a rank with a range of them has few homes to write to. There, a short
 * run of them shares cache lines. */
enum { IDS_IN_BLOCK = 4096, IDS_IN_RUN = 8 };

typedef struct claim {
    uint64_t id;
    uint64_t place; /* twice the index in the rank's list, and 1 more if the id is needed */
} claim;

typedef struct answer {
    size_t ghost, row; /* the index among the needed ids, and among the owner's */
    int64_t owner;
} answer;

typedef struct owner {
    const claim *claim; /* NULL where the table is free */
    int rank;
} owner;

typedef struct mesh {
    msv_workspace work;
    size_t owned, needed;
    bool is_signed;
    msv_vec(claim) claims;
    msv_vec(answer) answers;
    msv_vec(size_t) rows; /* that other ranks need */
} mesh;

static uint64_t scramble(uint64_t value) {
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

static bool resolve_ids(mesh *m, const char *what, const msv_buffer *buffer, msv_region *ids, size_t *count) {
    *ids = msv_no_region();
    if (msv_buffer_given(buffer) && !msv_integers_resolve(m->work.call, what, buffer, ids))
        return false;
    m->is_signed |= ids->type.kind == MSV_KIND_SIGNED;
    *count = msv_elements_in(ids->bytes, ids->type);
    return true;
}

static void write_claims(msv_call *call, const msv_region *ids, size_t count, bool needed, claim *claims,
                         int *homes) {
    for (size_t i = 0; i < count; i++) {
        int64_t id = 0;
        if (ids->type.size == sizeof id) /* all 64 bits count, as in a hash or a Morton key */
            msv_region_read(ids, i * sizeof id, &id, sizeof id);
        else
            msv_integer_read(call, "the ids", ids, i, &id);
        claims[i] = (claim){(uint64_t)id, 2 * i + needed};
        homes[i] = (int)((scramble((uint64_t)id / IDS_IN_BLOCK) >> 32) * (uint64_t)call->comm->size >> 32);
    }
}

static void send_claims_home(mesh *m, const msv_buffer *owned, const msv_buffer *needed,
                             msv_shares *arrived) {
    msv_workspace work;
    msv_workspace_open(&work, m->work.call);
    msv_load load = msv_no_load();
    msv_region own_ids;
    msv_region ghost_ids;
    if (resolve_ids(m, "the owned ids", owned, &own_ids, &m->owned) &&
        resolve_ids(m, "the needed ids", needed, &ghost_ids, &m->needed)) {
        const size_t count = m->owned + m->needed;
        claim *claims = msv_workspace_take(&work, count, sizeof *claims);
        int *homes = msv_workspace_take(&work, count, sizeof *homes);
        if (claims && homes) {
            write_claims(work.call, &own_ids, m->owned, false, claims, homes);
            write_claims(work.call, &ghost_ids, m->needed, true, claims + m->owned, homes + m->owned);
            const msv_region all = msv_region_of(claims, count * sizeof *claims, msv_type_of(claim));
            msv_load_sort(&work, &all, (msv_peers){homes, count}, &load);
        }
    }
    msv_sparse_step(&m->work, &load, msv_into(&m->claims), arrived, NULL);
    msv_workspace_close(&work);
}

static owner *look_up(owner *table, size_t slots, uint64_t id) {
    size_t at = (scramble(id / IDS_IN_RUN) + id % IDS_IN_RUN) & (slots - 1);
    while (table[at].claim && table[at].claim->id != id)
        at = (at + 1) & (slots - 1);
    return &table[at];
}

static bool enter_owners(mesh *m, msv_shares claimants, owner *table, size_t slots) {
    const claim *next = m->claims.data;
    for (size_t i = 0; i < claimants.count; i++) {
        const int rank = claimants.list[i].rank;
        for (const claim *end = next + claimants.list[i].bytes / sizeof *next; next < end; next++) {
            if (next->place & 1)
                continue;
            owner *slot = look_up(table, slots, next->id);
            if (slot->claim)
                return msv_call_fail(
                    m->work.call, MSV_ERR_ARGUMENT,
                    "id %s is owned twice: by rank %d (entry %" PRIu64 ") and by rank %d (entry %" PRIu64 ")",
                    id_text(m, next->id).text, slot->rank, slot->claim->place / 2, rank, next->place / 2);
            *slot = (owner){next, rank};
        }
    }
    return true;
}

static void write_answers(mesh *m, msv_shares claimants, msv_load *load) {
    size_t wanted = 0;
    for (size_t i = 0; i < m->claims.len; i++)
        wanted += m->claims.data[i].place & 1;
    size_t slots = 1;
    while (slots <= (m->claims.len - wanted) / 2 * 3 + 1)
        slots *= 2;
    owner *table = msv_workspace_take(&m->work, slots, sizeof *table);
    answer *answers = msv_workspace_take(&m->work, wanted, sizeof *answers);
    load->shares.list = msv_workspace_take(&m->work, claimants.count, sizeof(msv_share));
    if (!table || !answers || !load->shares.list ||
        !enter_owners(m, claimants, memset(table, 0, slots * sizeof *table), slots))
        return;
    load->data = msv_region_of(answers, wanted * sizeof *answers, msv_type_of(answer));
    const claim *next = m->claims.data;
    for (size_t i = 0; i < claimants.count; i++) {
        const int rank = claimants.list[i].rank;
        for (const claim *end = next + claimants.list[i].bytes / sizeof *next; next < end; next++) {
            if (!(next->place & 1))
                continue;
            const owner *found = look_up(table, slots, next->id);
            if (!found->claim) {
                msv_call_fail(m->work.call, MSV_ERR_ARGUMENT,
                              "nobody owns id %s, which rank %d needs (entry %" PRIu64 ")",
                              id_text(m, next->id).text, rank, next->place / 2);
                return;
            }
            *answers++ = (answer){next->place / 2, found->claim->place / 2, found->rank};
            msv_shares_add(&load->shares, rank, sizeof *answers);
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
    for (size_t i = 0; i < m->answers.len; i++) {
        owners[m->answers.data[i].ghost] = (int)m->answers.data[i].owner;
        indices[m->answers.data[i].ghost] = m->answers.data[i].row;
    }
    msv_load_sort(&m->work, &list, to, rows);
    for (size_t i = 0; i < m->needed; i++)
        indices[i] = i;
    msv_load_sort(&m->work, &list, to, ghosts);
}

static void add_entries(msv_call *call, msv_plan_spec *spec, msv_plan_entry *entries, msv_shares shares,
                        bool sends) {
    const size_t *rows = sends ? spec->send_rows : spec->recv_rows;
    for (size_t i = 0; i < shares.count && !call->error; i++) {
        const size_t count = shares.list[i].bytes / sizeof *rows;
        const msv_layout *layout = msv_layout_make_indexed(spec->type, msv_span(rows, count), 1);
        if (!layout)
            msv_call_out_of_memory(call, shares.list[i].bytes);
        entries[spec->count++] =
            (msv_plan_entry){shares.list[i].rank, sends ? layout : NULL, sends ? NULL : layout};
        rows += count;
    }
}

/* The plan starts out ready for doubles. */
static msv_plan *make_plan(mesh *m, msv_shares readers, const msv_load *ghosts) {
    static const size_t no_rows[1];
    msv_call *call = m->work.call;
    msv_plan_entry *entries =
        msv_workspace_take(&m->work, readers.count + ghosts->shares.count, sizeof *entries);
    msv_plan_spec spec = {.entries = entries,
                          .type = msv_type_of(double),
                          .send_extent = m->owned * sizeof(double),
                          .recv_extent = m->needed * sizeof(double),
                          .reduces = true,
                          .agreed = true,
                          .send_rows = m->rows.data ? m->rows.data : no_rows,
                          .recv_rows = (const size_t *)(const void *)ghosts->data.base};
    if (entries) {
        add_entries(call, &spec, entries, readers, true);
        add_entries(call, &spec, entries, ghosts->shares, false);
    }
    msv_plan *plan = msv_plan_make(call, &spec);
    for (size_t i = 0; entries && i < spec.count; i++) {
        msv_layout_release(entries[i].send);
        msv_layout_release(entries[i].recv);
    }
    return plan;
}

msv_plan *msv_plan_ghosts_at(msv_comm *comm, msv_buffer owned, msv_buffer needed, const msv_options *options,
                             msv_site site) {
    msv_call call;
    if (!msv_call_enter(&call, comm, "msv_plan_ghosts", MSV_SITE(options, site)))
        return NULL;
    msv_call_mix_text(&call, "ghosts");
    mesh m = {0};
    msv_workspace_open(&m.work, &call);
    msv_shares claimants;
    send_claims_home(&m, &owned, &needed, &claimants);

    msv_load answers = msv_no_load();
    if (!call.error)
        write_answers(&m, claimants, &answers);
    msv_vec_release(&m.claims);
    msv_sparse_step(&m.work, &answers, msv_into(&m.answers), NULL, NULL);

    msv_load ghosts = msv_no_load();
    msv_load rows = msv_no_load();
    msv_shares readers;
    if (!call.error)
        sort_ghosts(&m, &ghosts, &rows);
    msv_vec_release(&m.answers);
    msv_sparse_step(&m.work, &rows, msv_into(&m.rows), &readers, NULL);

    msv_plan *plan = make_plan(&m, readers, &ghosts);
    msv_vec_release(&m.rows);
    msv_workspace_close(&m.work);
    msv_call_end(&call);
    return plan;
}
