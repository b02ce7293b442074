/* ext/catalog/registry.c: see registry.h. */
#include "ext/catalog/registry.h"

#include "base/alloc.h"
#include "base/ascii.h"
#include "catalog/config.h"
#include "ext/catalog/sql.h"
#include "io/path.h"

struct ice_known_catalog {
    struct ice_known_catalog *next;
    char *name; /* NULL for one that was reached by its URI */
    ice_catalog *catalog;
};
typedef struct ice_known_catalog known;

typedef enum { WAREHOUSE, SQL, REST } catalog_kind;

/* The newest first, and so a definition before an earlier use of its bare URI. */
static known *find_known(const ice_connection *connection, bool by_name, const char *text)
{
    for (known *at = connection->catalogs; at; at = at->next)
        if (by_name ? at->name && ice_equal_nocase(at->name, text) : strcmp(at->catalog->uri, text) == 0)
            return at;
    return NULL;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool has_scheme(const char *uri, const char *scheme)
{
    return ice_slice_equal_nocase(ice_path_scheme(uri), ice_slice_text(scheme));
}

/* As in SQLAlchemy, `sqlite:///a.db` is relative and `sqlite:////a.db` is not. */
static ice_rc spell_sql(ice_ctx *ctx, ice_arena *arena, const char *base, const char *uri, char **out)
{
    const char *path = starts_with(uri, ICE_SQL_URI_START) ? uri + strlen(ICE_SQL_URI_START)
                       : starts_with(uri, "jdbc:sqlite:")  ? uri + strlen("jdbc:sqlite:")
                                                           : "";
    if (!*path || strcmp(path, ":memory:") == 0 || strchr(path, '?') || !ice_path_is_local(path))
        return ice_fail(ctx, ICE_INVALID, "an SQL catalog's URI is sqlite:///relative.db or sqlite:////absolute.db");
    ice_rc rc = ice_path_absolute(ctx, arena, base, path, out);
    if (!rc && !(*out = ice_arena_format(ctx, arena, ICE_SQL_URI_START "%s", *out)))
        return ICE_NOMEM;
    return rc;
}

static ice_rc unsupported(ice_ctx *ctx, ice_slice kind)
{
    return ice_fail(ctx, ICE_UNSUPPORTED,
                    "%.*s catalogs are not supported: use a warehouse folder, sqlite:///catalog.db or a REST URL",
                    ICE_SLICE_ARGS(kind));
}

/* Finds the kind of catalog and the one spelling of its URI. Messages never repeat a URI, which may hold a password. */
static ice_rc spell(ice_ctx *ctx, ice_arena *arena, const char *base, const char *uri, const char *type,
                    catalog_kind *kind, char **out)
{
    static const char *const STORAGE[] = { "s3", "s3a", "s3n", "hdfs", "webhdfs", "swebhdfs", "http", "https" };
    bool is_storage = ice_path_is_local(uri) && !starts_with(uri, "jdbc:");
    for (size_t i = 0; i < ICE_COUNT(STORAGE); i++)
        is_storage |= has_scheme(uri, STORAGE[i]);
    *kind = starts_with(uri, "sqlite:") || starts_with(uri, "jdbc:sqlite:")                              ? SQL
            : (has_scheme(uri, "http") || has_scheme(uri, "https")) && !ice_equal_nocase(type, "hadoop") ? REST
                                                                                                         : WAREHOUSE;
    static const char *const TYPES[] = { [WAREHOUSE] = "hadoop", [SQL] = "sql", [REST] = "rest" };
    if (*kind == WAREHOUSE && !is_storage)
        return unsupported(ctx, ice_slice_of(uri, strcspn(uri, ":")));
    if (*type && !ice_equal_nocase(type, TYPES[*kind]) && !(*kind == SQL && ice_equal_nocase(type, "jdbc")))
        return ice_fail(ctx, ICE_UNSUPPORTED, "the type '%.40s' is not supported, or does not go with the URI", type);
    ice_slice authority = ice_path_authority(uri);
    if (!*uri || (*kind == WAREHOUSE && authority.len && memchr(authority.ptr, '@', authority.len)))
        return ice_fail(ctx, ICE_INVALID, "a catalog needs a URI, and one without a password");
    return *kind == SQL ? spell_sql(ctx, arena, base, uri, out) : ice_path_absolute(ctx, arena, base, uri, out);
}

/* The catalog's own connection would wait for ever for the host's lock. */
static ice_rc refuse_own_file(ice_ctx *ctx, sqlite3 *db, const char *uri)
{
    const char *file = sqlite3_db_filename(db, "main");
    if (file && strcmp(file, uri + strlen(ICE_SQL_URI_START)) == 0)
        return ice_fail(ctx, ICE_INVALID, "an SQL catalog needs a file of its own, not the open database");
    return ICE_OK;
}

/* Tables that are open keep their catalog, so it takes new credentials in place, as long as it stays the same one. */
static ice_rc renew(ice_ctx *ctx, ice_connection *connection, const char *name, const ice_catalog *newer)
{
    static const char *const SCOPE[] = { "warehouse", "prefix", "catalog-name" };
    ice_rc rc = ICE_OK;
    for (known *at = connection->catalogs; !rc && at; at = at->next) {
        ice_catalog *older = at->catalog;
        bool same = older->ops == newer->ops && strcmp(older->uri, newer->uri) == 0 &&
                    (!at->name || ice_equal_nocase(at->name, name));
        for (size_t i = 0; same && i < ICE_COUNT(SCOPE); i++)
            same = !strcmp(ice_props_get(&older->properties, SCOPE[i], ""),
                           ice_props_get(&newer->properties, SCOPE[i], ""));
        if (same)
            rc = ice_catalog_renew(ctx, older, &newer->properties);
    }
    return rc;
}

/* Takes over `catalog`. Earlier definitions stay behind the new one, for the tables that were opened through them. */
static ice_rc remember(ice_ctx *ctx, ice_connection *connection, const char *name, ice_catalog *catalog)
{
    known *entry = ice_calloc(ctx, 1, sizeof *entry);
    char *copy = name ? ice_strdup(ctx, name) : NULL;
    ice_rc rc = !entry || (name && !copy) ? ICE_NOMEM : name ? renew(ctx, connection, name, catalog) : ICE_OK;
    if (rc) {
        ice_free(entry);
        ice_free(copy);
        ice_release(catalog);
        return rc;
    }
    *entry = (known){ connection->catalogs, copy, catalog };
    connection->catalogs = entry;
    return ICE_OK;
}

static ice_rc open_catalog(ice_ctx *ctx, ice_connection *connection, const char *base, const char *name,
                           const char *given_uri, const ice_props *properties, bool create)
{
    ice_arena arena = { 0 };
    ice_catalog *catalog = NULL;
    catalog_kind kind;
    char *uri;
    ice_rc rc = spell(ctx, &arena, base, given_uri, ice_props_get(properties, "type", ""), &kind, &uri);
    if (!rc && kind == SQL)
        rc = refuse_own_file(ctx, connection->db, uri);
    if (!rc)
        rc = kind == SQL    ? ice_sql_catalog_open(ctx, uri, name ? name : "default", properties, create, &catalog)
             : kind == REST ? ice_rest_open(ctx, uri, properties, &catalog)
                            : ice_warehouse_open(ctx, uri, properties, &catalog);
    ice_arena_free(&arena);
    return rc ? rc : remember(ctx, connection, name, catalog);
}

ice_rc ice_catalog_define(ice_ctx *ctx, ice_connection *connection, const char *base, const char *name, const char *uri,
                          const ice_props *properties)
{
    if (!*name || strpbrk(name, "/:"))
        return ice_fail(ctx, ICE_INVALID, "a catalog's name is not empty and has no / or :, and its URI comes second");
    return open_catalog(ctx, connection, base, name, uri, properties, !ctx->env->settings.read_only);
}

/* Leaves the registry as it is when PyIceberg has no such name. */
static ice_rc open_configured(ice_ctx *ctx, ice_connection *connection, const char *name)
{
    ice_props properties = { 0 };
    ice_rc rc = ice_catalog_config(ctx, name, &properties);
    if (!rc && properties.count) {
        const char *type = ice_props_get(&properties, "type", ""),
                   *auth = ice_props_get(&properties, "auth.type", "noop");
        const char *warehouse = ice_equal_nocase(type, "hadoop") ? ice_props_get(&properties, "warehouse", "") : "";
        if (strcmp(auth, "noop") != 0 && strcmp(auth, "oauth2") != 0)
            rc = ice_fail(ctx, ICE_UNSUPPORTED, "the authentication type '%.40s' is not supported", auth);
        if (!rc && !ice_props_get(&properties, "catalog-name", NULL))
            rc = ice_props_set(ctx, &properties, "catalog-name", name);
        if (!rc)
            rc = open_catalog(ctx, connection, NULL, name, ice_props_get(&properties, "uri", warehouse), &properties,
                              false);
        if (rc)
            rc = ice_wrap(ctx, rc, "PyIceberg's catalog %s", name);
    }
    ice_props_free(&properties);
    return rc;
}

/* A bare word is taken for a folder only if there is one. */
static ice_rc check_folder(ice_ctx *ctx, const char *word, const char *folder)
{
    ice_io *io = NULL;
    ice_file_info info = { 0 };
    ice_rc rc = ice_io_new(ctx, folder, NULL, &io);
    if (!rc)
        rc = ice_io_stat(ctx, io, folder, &info);
    ice_release(io);
    if (rc == ICE_NOT_FOUND || (!rc && !info.is_folder))
        return ice_fail(ctx, ICE_INVALID,
                        "no catalog is named '%s': define it with iceberg_catalog(name, uri), or in ~/.pyiceberg.yaml",
                        word);
    return rc;
}

static ice_rc find_by_uri(ice_ctx *ctx, ice_connection *connection, const char *base, const char *text, known **out)
{
    ice_arena arena = { 0 };
    catalog_kind kind;
    char *uri;
    ice_rc rc = spell(ctx, &arena, base, text, "", &kind, &uri);
    if (!rc && !strpbrk(text, "/:"))
        rc = check_folder(ctx, text, uri);
    *out = rc ? NULL : find_known(connection, false, uri);
    if (!rc && !*out) {
        rc = open_catalog(ctx, connection, NULL, NULL, uri, NULL, false);
        *out = connection->catalogs;
    }
    ice_arena_free(&arena);
    return rc;
}

ice_rc ice_catalog_find(ice_ctx *ctx, ice_connection *connection, const char *base, const char *text, ice_catalog **out,
                        const char **reference)
{
    known *named = find_known(connection, true, text), *found = NULL;
    ice_rc rc = named || !*text || strpbrk(text, "/:") ? ICE_OK : open_configured(ctx, connection, text);
    if (!rc)
        found = named = find_known(connection, true, text);
    if (!rc && !found)
        rc = find_by_uri(ctx, connection, base, text, &found);
    if (rc)
        return rc;
    *out = found->catalog;
    *reference = named ? named->name : found->catalog->uri;
    return ICE_OK;
}

void ice_catalogs_free(ice_connection *connection)
{
    while (connection->catalogs) {
        known *entry = connection->catalogs;
        connection->catalogs = entry->next;
        ice_release(entry->catalog);
        ice_free(entry->name);
        ice_free(entry);
    }
}
