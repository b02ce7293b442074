#include "test/fault/rig.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPEN_FOLDERS = 16, PRIVATE = 0700 };

ice_connection *rig_connection;
void (*rig_on_connection)(ice_connection *connection);

static char scratch[PATH_MAX];

void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(2);
}

void text_add(text *to, const char *format, ...)
{
    char *more = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&more, format, arguments);
    va_end(arguments);
    char *grown = length < 0 ? NULL : realloc(to->bytes, to->length + length + 1);
    if (!grown)
        give_up("out of memory");
    memcpy(grown + to->length, more, length + 1);
    *to = (text){ grown, to->length + length };
    free(more);
}

WRAP(ice_connection *, ice_connection_new, sqlite3 *db)
{
    rig_connection = __real_ice_connection_new(db);
    if (!rig_connection)
        give_up("out of memory");
    rig_connection->env->settings.threads = 1;
    rig_connection->interrupt_checked_ms = INT64_MAX;
    if (rig_on_connection)
        rig_on_connection(rig_connection);
    return rig_connection;
}

void rig_start(void)
{
    char fixtures[PATH_MAX];
    const char *parent = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/iceberg-fault-XXXXXX", parent ? parent : P_tmpdir);
    if (!realpath("test/fixtures/tables", fixtures) || !mkdtemp(scratch) || chdir(scratch) ||
        symlink(fixtures, "fixtures"))
        give_up("cannot make %s; run this from the top folder", scratch);
    setvbuf(stdout, NULL, _IONBF, 0);
}

void rig_finish(void)
{
    tree_remove(scratch);
}

sqlite3 *rig_open(bool loaded)
{
    sqlite3 *db = NULL;
    if (loaded)
        sqlite3_auto_extension((void (*)(void))sqlite3_iceberg_init);
    if (sqlite3_open(":memory:", &db) != SQLITE_OK)
        give_up("cannot connect: %s", sqlite3_errmsg(db));
    sqlite3_reset_auto_extension();
    return db;
}

/* Unfinished when SQLite has no memory for a cell's text. */
static int add_row(sqlite3_stmt *statement, text *rows)
{
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        int type = sqlite3_column_type(statement, i);
        const char *cell = (const char *)sqlite3_column_text(statement, i);
        if (!cell && sqlite3_errcode(sqlite3_db_handle(statement)) == SQLITE_NOMEM)
            return SQLITE_NOMEM;
        text_add(rows, "%d:%s|", type, cell ? cell : "");
    }
    text_add(rows, "\n");
    return SQLITE_OK;
}

int run_statement(sqlite3 *db, const char **sql, text *rows)
{
    sqlite3_stmt *statement = NULL;
    const char *rest = NULL;
    text_add(rows, "%s", "");
    int code = sqlite3_prepare_v2(db, *sql, -1, &statement, &rest);
    while (statement && code == SQLITE_OK && (code = sqlite3_step(statement)) == SQLITE_ROW)
        code = add_row(statement, rows);
    sqlite3_finalize(statement);
    if (code != SQLITE_OK && code != SQLITE_DONE)
        return code;
    *sql = rest;
    return SQLITE_OK;
}

int run_script(sqlite3 *db, const char *sql, text *rows)
{
    int code = SQLITE_OK;
    while (*sql && code == SQLITE_OK)
        code = run_statement(db, &sql, rows);
    return code;
}

void must_run(sqlite3 *db, const char *sql)
{
    text rows = { 0 };
    if (sql && run_script(db, sql, &rows) != SQLITE_OK)
        give_up("%s\n  in %s", sqlite3_errmsg(db), sql);
    free(rows.bytes);
}

void tree_walk(const char *folder, bool (*visit)(const char *path, bool is_folder, void *argument), void *argument)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        text path = { 0 };
        struct stat status;
        text_add(&path, "%s/%s", folder, name);
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && !lstat(path.bytes, &status) &&
            visit(path.bytes, S_ISDIR(status.st_mode), argument) && S_ISDIR(status.st_mode))
            tree_walk(path.bytes, visit, argument);
        free(path.bytes);
        free(entries[i]);
    }
    free(entries);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void tree_remove(const char *folder)
{
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

void file_copy(const char *from, const char *to)
{
    int in = open(from, O_RDONLY), out = creat(to, PRIVATE);
    if (in < 0 || out < 0 || sendfile(out, in, NULL, INT_MAX) < 0 || close(in) || close(out))
        give_up("cannot copy %s to %s", from, to);
}

static bool copy_entry(const char *path, bool is_folder, void *argument)
{
    const char *const *ends = argument;
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s%s", ends[1], path + strlen(ends[0]));
    if (is_folder)
        return !mkdir(copy, PRIVATE);
    file_copy(path, copy);
    return true;
}

void tree_copy(const char *from, const char *to)
{
    const char *ends[] = { from, to };
    tree_remove(to);
    mkdir(to, PRIVATE);
    tree_walk(from, copy_entry, ends);
}

/* SQLite counts a file's transactions in its header. */
static uint32_t change_counter(const char *path)
{
    enum { COUNTER_OFFSET = 24 };
    uint32_t counter = 0;
    FILE *file = strstr(path, ".db") ? fopen(path, "rb") : NULL;
    if (!file)
        return 0;
    bool whole = !fseek(file, COUNTER_OFFSET, SEEK_SET) && fread(&counter, sizeof counter, 1, file) == 1;
    fclose(file);
    return whole ? __builtin_bswap32(counter) : 0;
}

static bool list_entry(const char *path, bool is_folder, void *argument)
{
    struct stat status;
    if (!is_folder && !stat(path, &status))
        text_add(argument, "%s %jd %" PRIu32 "\n", path, (intmax_t)status.st_size, change_counter(path));
    return true;
}

char *tree_listing(const char *folder)
{
    text listing = { 0 };
    text_add(&listing, "%s", "");
    tree_walk(folder, list_entry, &listing);
    return listing.bytes;
}
