/* fault/scenario.h: the work that is broken into, and what it does when it is left alone. */
#ifndef TEST_FAULT_SCENARIO_H
#define TEST_FAULT_SCENARIO_H

#include "test/fault/rig.h"

/* All that a scenario may change lies in this folder, and its table at WORK/db/t. */
#define WORK "work"

/* A folder that `build` makes here is then moved to WORK/db. */
#define ELSEWHERE WORK "/elsewhere"

typedef struct {
    const char *name;
    const char *build;     /* makes the table, once; NULL when the action only reads fixtures */
    const char *open;      /* on each new connection, before any fault */
    const char *action;    /* commits at most once, and gives the same rows each time */
    const char *admission; /* words by which a row or an error may own up to a fault; may be NULL */
    const char *probe;     /* opens the table as `t` to look at it, and may add rows; NULL opens its folder */
} scenario;

extern const scenario scenarios[];
extern const size_t scenario_count;

typedef struct {
    char *rows;
    char *old_listing;
    char *old_table, *new_table; /* as from describe_table */
} outcome;

/* Whether the scenario is among the names, or there are none. */
bool scenario_is_chosen(const scenario *self, int count, char **names);

/* Builds the table and runs the action once. */
outcome scenario_rehearse(const scenario *self);
void outcome_free(outcome *self);

/* Puts the files back as they were before the action, and connects. */
sqlite3 *scenario_begin(const scenario *self, const outcome *wanted);

/* What a new connection sees: rows, columns, refs, properties, counts of snapshots and files, and iceberg_check's
 * findings; or the error. The caller frees it. */
char *describe_table(const scenario *self);

const char *scenario_probe(const scenario *self);

#endif
