/* Runs the documentation's blocks of statements. Each gets its own communicator, whose freeing reports what
 * the block left unfinished. */
#include <missive.h>

typedef struct block {
    void (*run)(msv_comm *world);
    const char *place;
} block;

static msv_vec(block) blocks;

/* Each block calls this before main(). */
void add_block(void (*run)(msv_comm *world), const char *place);

void add_block(void (*run)(msv_comm *world), const char *place) {
    msv_vec_push(&blocks, {run, place});
}

int main(void) {
    msv_comm *world = msv_init(NULL, NULL);
    if (blocks.len == 0)
        msv_abort(1, "there are no blocks");
    for (size_t i = 0; i < blocks.len; i++) {
        msv_print(world, "%s\n", blocks.data[i].place);
        msv_comm *own = msv_dup(world, .name = "world");
        blocks.data[i].run(own);
        msv_on_error(own, MSV_ERRORS_ABORT);
        msv_comm_free(own);
    }
    msv_vec_free(&blocks);
    msv_finalize();
}
