/* For jobs that play one of several scenes, in which ranks are late on purpose. */
#ifndef MSV_TESTS_SUPPORT_SCENES_H
#define MSV_TESTS_SUPPORT_SCENES_H

#include <missive.h>

typedef struct scene {
    const char *name;
    void (*play)(msv_comm *world);
} scene;

/* Plays those that the arguments name, in their order, and aborts if one is unknown. */
void play_scenes(msv_comm *world, const scene *scenes, size_t count, char *const *names);

/* Stays outside Missive for so long, whatever signals come. */
void sleep_for(double seconds);

/* Ends the job unless the condition holds. */
#define REQUIRE(condition) ((condition) ? (void)0 : msv_abort(3, "not so: %s", #condition))

#endif
