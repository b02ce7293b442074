/* embed.c: an application that keeps its readings in an Iceberg table. Run it as `embed FOLDER [parquet|orc|avro]`.
 *
 *   linked in:  cc embed.c $(pkg-config --cflags --libs sqlite-iceberg sqlite3)
 *   loaded:     cc embed.c -DEXTENSION='"/usr/local/lib/iceberg.so"' -lsqlite3 */
#include <sqlite_iceberg.h>
#include <stdio.h>

static void show_progress(void *out, const sqlite_iceberg_progress *progress)
{
    fprintf(out, "%s: %lld files, %lld bytes, %lld rows%s\n", progress->operation, progress->files, progress->bytes,
            progress->rows, progress->finished ? ", done" : "");
}

static int show_row(void *out, int count, char **values, char **names)
{
    for (int i = 0; i < count; i++)
        fprintf(out, "%s = %s\n", names[i], values[i] ? values[i] : "NULL");
    return 0;
}

static int open_database(sqlite3 **db, char **error)
{
#ifdef EXTENSION
    int code = sqlite3_open(":memory:", db);
    if (code == SQLITE_OK)
        code = sqlite3_db_config(*db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 1, NULL);
    return code == SQLITE_OK ? sqlite3_load_extension(*db, EXTENSION, NULL, error) : code;
#else
    (void)error;
    sqlite3_auto_extension((void (*)(void))sqlite3_iceberg_init);
    return sqlite3_open(":memory:", db);
#endif
}

int main(int count, char **arguments)
{
    char *sql = sqlite3_mprintf("CREATE VIRTUAL TABLE readings USING iceberg(%Q, at timestamptz, celsius double,"
                                "    PARTITIONED BY (day(at)), 'write.format.default'=%Q);"
                                "INSERT INTO readings VALUES ('2024-03-01 10:00', 11.5), ('2024-03-02 10:00', 13.5);"
                                "SELECT avg(celsius) AS mean FROM readings",
                                count > 1 ? arguments[1] : "readings", count > 2 ? arguments[2] : "parquet");
    sqlite3 *db = NULL;
    char *error = NULL;
    int code = sql ? open_database(&db, &error) : SQLITE_NOMEM;
    if (code == SQLITE_OK)
        code = sqlite_iceberg_set_progress(db, show_progress, stdout);
    if (code == SQLITE_OK)
        code = sqlite3_exec(db, sql, show_row, stdout, &error);
    if (code != SQLITE_OK)
        fprintf(stderr, "%s\n", error ? error : sqlite3_errmsg(db));
    sqlite3_free(error);
    sqlite3_free(sql);
    sqlite3_close(db);
    return code != SQLITE_OK;
}
