/* For programs that are linked with --wrap=NAME. */
#ifndef MSV_TESTS_SUPPORT_WRAP_H
#define MSV_TESTS_SUPPORT_WRAP_H

/* Declares wrapped_NAME, which other files then reach in place of NAME, and real_NAME. */
#define WRAP(name)                                            \
    __typeof__(name) wrapped_##name __asm__("__wrap_" #name); \
    __typeof__(name) real_##name __asm__("__real_" #name)

#endif
