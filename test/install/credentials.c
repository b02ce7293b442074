/* Runs its arguments as SQL, with a credentials callback that behaves as the first one says: give, pass or refuse. */
#include <sqlite_iceberg.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *behaviour;
    int calls;
    char key[32];
} keychain;

/* A new key each time, in one buffer: the extension has to copy it, and to make its calls one at a time. */
static int supply(void *argument, sqlite_iceberg_credentials *credentials)
{
    static const char bucket[] = "s3://bucket/";
    keychain *chain = argument;
    if (!strcmp(chain->behaviour, "refuse") || strcmp(credentials->service, "s3") != 0 ||
        strncmp(credentials->location, bucket, strlen(bucket)) != 0)
        return SQLITE_AUTH;
    if (!strcmp(chain->behaviour, "give")) {
        snprintf(chain->key, sizeof chain->key, "CALLBACK%d", ++chain->calls);
        credentials->access_key_id = chain->key;
        credentials->secret_access_key = "secret";
        credentials->session_token = "token";
    }
    return SQLITE_OK;
}

static int show(void *out, int count, char **values, char **names)
{
    (void)count, (void)names;
    return fprintf(out, "%s\n", values[0] ? values[0] : "") < 0;
}

int main(int count, char **arguments)
{
    sqlite3 *db = NULL;
    keychain chain = { .behaviour = count > 1 ? arguments[1] : "" };
    int code = sqlite3_open(":memory:", &db);
    if (code == SQLITE_OK)
        code = sqlite3_iceberg_init(db, NULL, NULL);
    if (code == SQLITE_OK)
        code = sqlite_iceberg_set_credentials(db, supply, &chain);
    for (int i = 2; i < count && code == SQLITE_OK; i++)
        code = sqlite3_exec(db, arguments[i], show, stdout, NULL);
    if (code != SQLITE_OK)
        printf("%s\n", sqlite3_errmsg(db));
    return sqlite3_close(db);
}
