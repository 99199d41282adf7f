#include "harness/command.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_OPTIONS = 24, FIRST_CODE = 256 };

static void print_help(const char *command, const char *operands, const bench_option *options) {
    printf("usage: missive-bench %s [OPTION]... %s\n", command, operands);
    for (const bench_option *option = options; option->name; option++) {
        char spelling[64];
        (void)snprintf(spelling, sizeof spelling, "--%s %s", option->name,
                       option->value ? option->value : "");
        if (option->letter)
            printf("  -%c, %-20s %s\n", option->letter, spelling, option->help);
        else
            printf("      %-20s %s\n", spelling, option->help);
    }
}

/* What a suffix such as "K", "kB" or "MiB" multiplies by; NaN for any other text. */
static double unit_of(const char *suffix) {
    static const char prefixes[] = "KMG";
    if (!*suffix || strcasecmp(suffix, "B") == 0)
        return 1;
    const char *prefix = strchr(prefixes, toupper((unsigned char)*suffix++));
    if (!prefix || (*suffix && strcasecmp(suffix, "B") != 0 && strcasecmp(suffix, "iB") != 0))
        return NAN;
    return ldexp(1, 10 * (int)(prefix - prefixes + 1));
}

static void store_number(const bench_option *option, const char *text) {
    char *end = NULL;
    double number = strtod(text, &end);
    const char *rest = end + strspn(end, " \t");
    if (end == text || (option->real && *rest))
        number = NAN;
    else if (option->size)
        number *= unit_of(rest);
    const bool in_range = number >= option->least && number <= option->greatest;
    if (!in_range || (option->size && floor(number) < number)) {
        const char short_form[] = {'-', option->letter, ' ', 'o', 'r', ' ', '\0'};
        bench_refuse("%s--%s needs a %s from %.15g to %.15g, not '%s'", option->letter ? short_form : "",
                     option->name, option->size ? "whole number (K, M or G may follow)" : "number",
                     option->least, option->greatest, text);
    }
    if (option->size)
        *option->size = (size_t)number;
    else
        *option->real = number;
}

static void store(const bench_option *option, char *text) {
    if (option->flag)
        *option->flag = true;
    else if (option->text)
        *option->text = text;
    else
        store_number(option, text);
}

static int code_of(const bench_option *options, size_t index) {
    return options[index].letter ? options[index].letter : FIRST_CODE + (int)index;
}

static const bench_option *option_of(const bench_option *options, int code) {
    for (size_t i = 0; options[i].name; i++)
        if (code_of(options, i) == code)
            return &options[i];
    return NULL;
}

_Noreturn static void refuse_option(int code, char **argv, const bench_option *options) {
    const bench_option *known = option_of(options, optopt);
    if (known)
        bench_refuse("%s %s", argv[optind - 1], code == ':' ? "needs a value" : "takes no value");
    const char letter[] = {'-', (char)optopt, '\0'};
    bench_refuse("%s has no option %s; see 'missive-bench %s --help'", argv[0],
                 optopt ? letter : argv[optind - 1], argv[0]);
}

int bench_parse(int argc, char **argv, const char *operands, const bench_option *options) {
    struct option names[MOST_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    char letters[2 * MOST_OPTIONS + 3] = ":h";
    for (size_t i = 0, used = strlen(letters); i < MOST_OPTIONS && options[i].name; i++) {
        const bench_option *option = &options[i];
        names[i + 1] = (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                                       code_of(options, i)};
        if (option->letter)
            letters[used++] = option->letter;
        if (option->letter && option->value)
            letters[used++] = ':';
    }
    optind = 0;
    for (int code = 0; (code = getopt_long(argc, argv, letters, names, NULL)) != -1;) {
        if (code == 'h') {
            if (bench_job.rank == 0)
                print_help(argv[0], operands, options);
            bench_exit(0);
        }
        const bench_option *option = option_of(options, code);
        if (!option)
            refuse_option(code, argv, options);
        store(option, optarg);
    }
    if (!*operands && optind < argc)
        bench_refuse("%s takes only options, not '%s'", argv[0], argv[optind]);
    return optind;
}
