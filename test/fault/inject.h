/* fault/inject.h: counts the steps of one kind, and fails the chosen ones. */
#ifndef TEST_FAULT_INJECT_H
#define TEST_FAULT_INJECT_H

#include "test/fault/rig.h"

typedef enum {
    FAIL_ALLOC,
    FAIL_SQLITE_ALLOC,
    FAIL_JSON_ALLOC,
    FAIL_STORAGE, /* a call of core/io */
    FAIL_SYSTEM_CALL,
    FAIL_CANCEL,    /* a cancel check says stop */
    FAIL_INTERRUPT, /* sqlite3_interrupt is called just before one */
    FAULT_KIND_COUNT
} fault_kind;

extern const char *const fault_names[FAULT_KIND_COUNT];

/* Before SQLite or jansson is first used. */
void inject_install(void);

/* Fails step `first`, counted from 0, and if `persistent` all that follow. */
void inject_arm(fault_kind kind, size_t first, bool persistent);

/* Fails nothing, and tells `visit` of each step. Its site is a hash of the innermost calls that led to it. */
void inject_survey(fault_kind kind, void (*visit)(size_t step, uint64_t site));

void inject_disarm(void);

#endif
