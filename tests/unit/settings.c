/* Reading the MISSIVE_ variables. */
#include "base/settings.h"

#include "support/test.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static msv_settings settings;
static char problem[1024];

static bool read_from(const char *first, const char *second) {
    char variables[2][400];
    (void)snprintf(variables[0], sizeof variables[0], "%s", first);
    (void)snprintf(variables[1], sizeof variables[1], "%s", second);
    char **real = environ;
    environ = (char *[]){variables[0], variables[1], NULL};
    problem[0] = '\0';
    const bool valid = msv_settings_read(&settings, problem, sizeof problem);
    environ = real;
    return valid;
}

static void accept(const char *variable) {
    if (!read_from(variable, "HOME=/"))
        fail_msg("%s: %s", variable, problem);
}

static void refuse(const char *variable, const char *words) {
    assert_false(read_from(variable, "HOME=/"));
    if (!strstr(problem, words))
        fail_msg("no '%s' in: %s", words, problem);
}

static void unset_and_empty_give_the_defaults(void **state) {
    (void)state;
#define CHECK(field, name, initial, ...)       \
    accept("MISSIVES=1");                      \
    assert_int_equal(settings.field, initial); \
    accept(name "= ");                         \
    assert_int_equal(settings.field, initial);
    MSV_SETTINGS(CHECK)
#undef CHECK
}

static void values_ignore_case_and_padding(void **state) {
    (void)state;
    const char *const forms[] = {"MISSIVE_TRANSPORT=mpi", "MISSIVE_TRANSPORT=MPI", "MISSIVE_TRANSPORT= Mpi\r",
                                 "MISSIVE_TRANSPORT=\"mpi\""};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        accept(forms[i]);
        assert_int_equal(settings.transport, MSV_SETTING_MPI);
    }
    accept("MISSIVE_SIMD=AVX2");
    assert_int_equal(settings.simd, 2);
    accept("MISSIVE_WAIT_NOTICE='010'\r");
    assert_int_equal(settings.wait_notice, 10);
}

static void switches_take_the_usual_words(void **state) {
    (void)state;
    const char *const words[] = {"0", "1", "OFF", "On", "no", "YES", "False", "true"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        char variable[32];
        (void)snprintf(variable, sizeof variable, "MISSIVE_CHECK=%s", words[i]);
        accept(variable);
        assert_int_equal(settings.check, i % 2);
    }
    refuse("MISSIVE_CHECK=2", "MISSIVE_CHECK=2 is not valid; the values are 0|1");
}

static void wrong_values_get_the_right_ones(void **state) {
    (void)state;
    refuse("MISSIVE_TRANSPORT=mp", "MISSIVE_TRANSPORT=mp is not valid; the values are auto|mpi");
    refuse("MISSIVE_TRANSPORT=auto|mpi", "auto|mpi is not valid");
    accept("MISSIVE_FAN_IN=2");
    accept("MISSIVE_FAN_IN=256");
    const char *const numbers[] = {"MISSIVE_FAN_IN=1",
                                   "MISSIVE_FAN_IN=257",
                                   "MISSIVE_FAN_IN=-4",
                                   "MISSIVE_FAN_IN=4.5",
                                   "MISSIVE_FAN_IN=4 4",
                                   "MISSIVE_FAN_IN=4294967300",
                                   "MISSIVE_FAN_IN=99999999999999999999"};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        refuse(numbers[i], "a whole number from 2 to 256");
        assert_int_equal(settings.fan_in, 16);
    }
}

static void other_variables_pass_in_silence(void **state) {
    (void)state;
    const char *const others[] = {"MISSIVE_ROOT=/opt",
                                  "MISSIVE_HOME=/opt",
                                  "missive_DIR=/opt",
                                  "missive_ROOT=/opt",
                                  "MISSIVE_VERSION=0.1",
                                  "MISSIVE_MPI=1",
                                  "MISSIVE_LIB=x",
                                  "MISSIVE_INCLUDE=x",
                                  "MISSIVE_PREFIX=x",
                                  "MISSIVE_SITE=x",
                                  "MISSIVE_CHECKOUT=x",
                                  "MISSIVE_NODE_LIST=x",
                                  "MISSIVE_=1",
                                  "MISSIVE",
                                  "PROFILE=1",
                                  "X=MISSIVE_CHECK",
                                  "=",
                                  ""};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        accept(others[i]);
        assert_null(msv_setting_meant(others[i]));
    }
#define CHECK(field, name, ...) assert_null(msv_setting_meant(name "=1"));
    MSV_SETTINGS(CHECK)
#undef CHECK
}

static void near_misses_name_their_setting(void **state) {
    (void)state;
    const char *const misses[] = {"MISSIVE_PROFIL=1",  "MISSIVE_PROFILES=1",  "missive_profile=1",
                                  "MISSIVE_PORFILE=1", "MISSIVE_PROFILING=1", "MISSIVE_PROF=1",
                                  "MISIVE_PROFILE=1",  "MISSIVEPROFILE=1",    "MSV_PROFILE=1",
                                  "MISSIVE_PROFILE =1"};
    for (size_t i = 0; i < sizeof misses / sizeof *misses; i++) {
        accept(misses[i]);
        assert_int_equal(settings.profile, 0);
        assert_non_null(msv_setting_meant(misses[i]));
        assert_string_equal(msv_setting_meant(misses[i]), "MISSIVE_PROFILE");
    }
    assert_string_equal(msv_setting_meant("MISSIVE_CHEK=1"), "MISSIVE_CHECK");
    assert_string_equal(msv_setting_meant("MISSIVE_FANIN=4"), "MISSIVE_FAN_IN");
}

static void a_wrong_one_does_not_hide_the_others(void **state) {
    (void)state;
    assert_false(read_from("MISSIVE_CHECK=2", "MISSIVE_NODE_SIZE=4"));
    assert_int_equal(settings.node_size, 4);
    assert_non_null(strstr(problem, "MISSIVE_CHECK"));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(unset_and_empty_give_the_defaults),
                                       cmocka_unit_test(values_ignore_case_and_padding),
                                       cmocka_unit_test(switches_take_the_usual_words),
                                       cmocka_unit_test(wrong_values_get_the_right_ones),
                                       cmocka_unit_test(other_variables_pass_in_silence),
                                       cmocka_unit_test(near_misses_name_their_setting),
                                       cmocka_unit_test(a_wrong_one_does_not_hide_the_others)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
