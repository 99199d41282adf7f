#include "support/scenes.h"

#include <string.h>
#include <time.h>

void play_scenes(msv_comm *world, const scene *scenes, size_t count, char *const *names) {
    for (; *names; names++) {
        size_t i = 0;
        while (i < count && strcmp(scenes[i].name, *names) != 0)
            i++;
        REQUIRE(i < count);
        scenes[i].play(world);
    }
}

void sleep_for(double seconds) {
    struct timespec left = {(time_t)seconds, (long)(1e9 * (seconds - (double)(time_t)seconds))};
    while (nanosleep(&left, &left) != 0) {
    }
}
