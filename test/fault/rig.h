/* fault/rig.h: connections, folders and verdicts for the programs that break things on purpose. */
#ifndef TEST_FAULT_RIG_H
#define TEST_FAULT_RIG_H

#define SQLITE_CORE /* call SQLite directly, not through an extension's table of routines */
#include "ext/connection.h"

/* Defines what the linker's --wrap puts in place of a function. */
#define WRAP(type, name, ...)                                                                                          \
    type __real_##name(__VA_ARGS__);                                                                                   \
    type __wrap_##name(__VA_ARGS__);                                                                                   \
    type __wrap_##name(__VA_ARGS__)

/* Growing text, always NUL-terminated once something was added. Starts as { 0 }; free `bytes`. */
typedef struct {
    char *bytes;
    size_t length;
} text;

ICE_PRINTF(2) void text_add(text *to, const char *format, ...);

/* The test itself cannot go on. */
__attribute__((noreturn)) ICE_PRINTF(1) void give_up(const char *format, ...);

/* Moves into a new folder, in which `fixtures` is test/fixtures/tables, and later removes it. */
void rig_start(void);
void rig_finish(void);

/* A new connection. With `loaded`, it has the extension, on one thread and deaf to the passage of time. */
sqlite3 *rig_open(bool loaded);

/* The extension's state for the connection that loaded it last, and what is to be done to each new one. */
extern ice_connection *rig_connection;
extern void (*rig_on_connection)(ice_connection *connection);

/* Runs the first statement of `*sql`, appending its rows, and moves past it if it succeeds. Returns SQLite's code. */
int run_statement(sqlite3 *db, const char **sql, text *rows);

/* Runs them all until one fails. */
int run_script(sqlite3 *db, const char *sql, text *rows);
void must_run(sqlite3 *db, const char *sql);

/* Calls `visit` for all below a folder, in the order of names and each folder before its contents, unless it returned
 * false for the folder. */
void tree_walk(const char *folder, bool (*visit)(const char *path, bool is_folder, void *argument), void *argument);
void tree_remove(const char *folder);
void file_copy(const char *from, const char *to);

/* Replaces `to`. */
void tree_copy(const char *from, const char *to);

/* A line for each file, which tells its contents apart, since only SQLite files change once written. The caller frees
 * it. */
char *tree_listing(const char *folder);

#endif
