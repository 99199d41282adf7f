/* npz_copy [--die] FROM TO: loads every member and saves it again, for tests/numpy. A name that starts with
 * "parts" or "value" moves as that, and any other as an array; one that starts with "skip" is only listed.
 * With
 * --die, the last rank is killed as it writes. */
#include <missive.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { MAX_MEMBERS = 100 };

typedef msv_vec(char) memory;

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_among(const msv_npz_member *members, size_t count, const char *name) {
    while (count > 0 && strcmp(members[count - 1].name, name) != 0)
        count--;
    return count > 0;
}

static msv_npz_member member_of(const msv_npz_entry *entry, msv_grid *const grids[2], memory *data) {
    const msv_npy_info *info = &entry->info;
    if (info->error)
        return msv_npz_value(entry->name, msv_into(data));
    const msv_buffer elements = msv_buffer_make(MSV_FORM_INTO, data, info->type.size, info->type, false);
    if (starts_with(entry->name, "parts"))
        return msv_npz_parts(entry->name, elements);
    if (starts_with(entry->name, "value"))
        return msv_npz_value(entry->name, elements);
    const msv_darray_options options = {.ghosts = 1};
    msv_darray *array =
        msv_darray_new_at(grids[info->dims > 1], info->type,
                          info->dims ? msv_span(info->shape, info->dims) : msv_ints(1), &options, MSV_HERE);
    return msv_npz_array(entry->name, array, elements);
}

int main(int argc, char **argv) {
    msv_comm *world = msv_init(&argc, &argv);
    const bool dies = strcmp(argv[1], "--die") == 0;
    msv_grid *const grids[] = {msv_grid_new(world, msv_ints(0)), msv_grid_new(world, msv_ints(0, 0))};
    static msv_npz_entry entries[MAX_MEMBERS];
    static msv_npz_member members[MAX_MEMBERS];
    static memory data[MAX_MEMBERS];
    size_t count = 0;
    for (size_t i = msv_npz_list(world, msv_span(entries, MAX_MEMBERS), argv[1 + dies]).count; i-- > 0;) {
        msv_print(world, "%s %s\n", entries[i].info.error ? "bad" : "good", entries[i].name);
        if (!starts_with(entries[i].name, "skip") && !is_among(members, count, entries[i].name))
            members[count++] = member_of(&entries[i], grids, &data[i]);
    }
    msv_npz_load(world, msv_member_list_make(members, count), argv[1 + dies]);
    if (dies && msv_rank(world) == msv_size(world) - 1) {
        (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        (void)setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20});
    }
    msv_npz_save(world, msv_member_list_make(members, count), argv[2 + dies]);
    for (size_t i = 0; i < count; i++) {
        msv_vec_release(members[i].data.data);
        msv_darray_free(members[i].array);
    }
    msv_grid_free(grids[0]);
    msv_grid_free(grids[1]);
    msv_finalize();
}
