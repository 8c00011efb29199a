// A program of scenarios, of which its first argument names one. Each prints what it sees, which must be the
// same with and without the recorder.
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SKIPPED_STATUS = 77
};

typedef struct {
    const char *name;
    void (*run)(void);
} Scenario;

#define SCENARIO(function) {#function, function}
#define SHOW(expression) printf("%s = %ld\n", #expression, (long)(expression))
#define REQUIRE(condition) require(condition, #condition)

static inline void require(bool is_met, const char *condition)
{
    if (is_met)
        return;
    fprintf(stderr, "not so: %s\n", condition);
    exit(1);
}

static inline void skip_unless(bool is_possible, const char *lack)
{
    if (is_possible)
        return;
    puts(lack);
    exit(SKIPPED_STATUS);
}

// The list ends with an empty one.
static inline int run_scenario(const Scenario *scenarios, const char *name)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    while (scenarios->name && strcmp(scenarios->name, name) != 0)
        scenarios++;
    if (!scenarios->name)
        return 2;

    scenarios->run();
    return 0;
}
