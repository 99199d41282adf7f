/* heat [CELLS]: hot spots spread over a plate of CELLS x CELLS. The run stops halfway, and fewer ranks take
 * it up from its checkpoint. It writes heat.npy and heat.png. The communication is in twins/heat_missive.h.
 */
#include "twins/heat_missive.h"

#include <png.h>
#include <stdlib.h>

enum { LEAST_SIZE = 64, USUAL_SIZE = 768, MOST_SIZE = 8192, SHADES = 256 };

/* From black through purple and orange to pale yellow. */
static void make_palette(png_byte palette[SHADES][3]) {
    static const double stops[][3] = {
        {0, 0, 8}, {80, 18, 110}, {190, 55, 80}, {250, 140, 10}, {252, 255, 190}};
    for (int shade = 0; shade < SHADES; shade++) {
        const int stop = shade / (SHADES / 4);
        const double beyond = shade % (SHADES / 4) / (SHADES / 4.0);
        for (int colour = 0; colour < 3; colour++)
            palette[shade][colour] =
                (png_byte)((1 - beyond) * stops[stop][colour] + beyond * stops[stop + 1][colour]);
    }
}

static void draw(const heat *h, const char *path) {
    double most = 0;
    for (size_t i = 0; i < h->whole.len; i++)
        most = fmax(most, h->whole.data[i]);
    msv_vec(png_byte) pixels = {0};
    for (size_t i = 0; i < h->whole.len; i++)
        msv_vec_push(&pixels, (png_byte)(fmax(h->whole.data[i] / most, 0) * (SHADES - 1)));
    png_byte palette[SHADES][3];
    make_palette(palette);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)h->size,
                       .height = (png_uint_32)h->size,
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .colormap_entries = SHADES};
    if (!png_image_write_to_file(&image, path, 0, pixels.data, 0, palette))
        msv_abort(1, "cannot write %s: %s", path, image.message);
    msv_vec_free(&pixels);
}

static const char *plural(int ranks) {
    return ranks == 1 ? "" : "s";
}

int main(int argc, char **argv) {
    msv_comm *world = msv_init(&argc, &argv);
    char *rest = "";
    const size_t size = argc > 1 ? strtoul(argv[1], &rest, 10) : USUAL_SIZE;
    if (argc > 2 || *rest || size < LEAST_SIZE || size > MOST_SIZE) {
        if (msv_rank(world) == 0)
            fprintf(stderr, "usage: heat [CELLS], with %d to %d cells along an edge\n", LEAST_SIZE,
                    MOST_SIZE);
        msv_finalize();
        return 2;
    }
    const double start = msv_time();
    const int ranks = msv_size(world);
    const size_t steps = size * size / 400 / REPORTS * REPORTS;
    heat first = {.size = size, .last_step = steps / 2, .planned_steps = steps, .checkpoint = "heat.npy"};
    heat second = first;
    msv_print(world, "Heat spreads over %zu x %zu cells, on %d rank%s.\n", size, size, ranks, plural(ranks));
    heat_with_missive(world, &first);
    heat_free(&first);

    const int fewer = (ranks + 1) / 2;
    msv_print(world, "Saved the checkpoint %s. Restarting from it on %d rank%s.\n", first.checkpoint, fewer,
              plural(fewer));
    msv_comm *team = msv_split(world, msv_rank(world) < fewer ? 0 : MSV_NOBODY);
    second.step = first.last_step;
    second.last_step = steps;
    if (team)
        heat_with_missive(team, &second);
    msv_comm_free(team);

    bool right = true;
    if (msv_rank(world) == 0) {
        const double error = heat_error(&second);
        right = error <= heat_tolerance(&second);
        draw(&second, "heat.png");
        printf("Within %.1e degrees of the analytic answer, where %.1e is allowed: %s.\n", error,
               heat_tolerance(&second), right ? "right" : "WRONG");
        printf("Done in %.1f s. Look at heat.png, or try numpy.load(\"heat.npy\").\n", msv_time() - start);
    }
    heat_free(&second);
    msv_finalize();
    return !right;
}
