/* Printing, and broadcasting strings. */
#include "ops/coll/steps.h"

#include <stdio.h>

typedef msv_vec(char) characters;

char *msv_bcast_string_at(msv_comm *comm, const char *text, const msv_root_options *options, msv_site site) {
    msv_call call;
    if (!msv_call_enter(&call, comm, "msv_bcast_string", MSV_SITE(options, site)))
        return NULL;
    const int root = options ? options->root : 0;
    characters copy = {0};
    if (comm->rank == root && (text || msv_call_fail(&call, MSV_ERR_ARGUMENT, "the root's string is NULL"))) {
        const size_t bytes = strlen(text) + 1;
        if (msv_vec_make_room(&copy, 1, bytes) || msv_call_out_of_memory(&call, bytes))
            memcpy(copy.data, text, copy.len = bytes);
    }
    msv_call_mix_text(&call, call.name);
    const msv_status status =
        msv_move_run(&call, MSV_BCAST, MSV_NONE, msv_into(&copy), &(msv_counts_options){.root = root});
    if (msv_call_leave(&call, status).error)
        msv_vec_release(&copy);
    return copy.data;
}

void msv_print_at(const msv_comm *comm, msv_site site, const char *format, ...) {
    if (msv_rank_at(comm, site) != 0)
        return;
    va_list values;
    va_start(values, format);
    (void)vprintf(format, values);
    va_end(values);
    (void)fflush(stdout);
}

/* Launchers keep no order between the ranks' outputs, so rank 0 prints it all. */
msv_status msv_print_all_at(msv_comm *comm, msv_site site, const char *format, ...) {
    msv_call call;
    if (!msv_call_enter(&call, comm, "msv_print_all", site))
        return msv_call_refused();
    va_list values;
    va_start(values, format);
    const int length = vsnprintf(NULL, 0, format, values);
    va_end(values);
    characters mine = {0};
    characters all = {0};
    if (length < 0) {
        msv_call_fail(&call, MSV_ERR_ARGUMENT, "the text of \"%s\" cannot be formatted", format);
    } else if (msv_vec_make_room(&mine, 1, (size_t)length + 1) ||
               msv_call_out_of_memory(&call, (size_t)length + 1)) {
        va_start(values, format);
        mine.len = (size_t)vsnprintf(mine.data, mine.cap, format, values);
        va_end(values);
    }
    msv_call_mix_text(&call, call.name);
    const msv_status status = msv_move_run(&call, MSV_GATHERV, msv_of(mine), msv_into(&all), NULL);
    if (status.bytes) {
        (void)fwrite(all.data, 1, all.len, stdout);
        (void)fflush(stdout);
    }
    msv_vec_release(&mine);
    msv_vec_release(&all);
    return msv_call_leave(&call, status);
}
