/* catalog/pointer.c: see pointer.h. */
#include "catalog/pointer.h"

#include "base/platform.h"
#include "catalog/metafile.h"
#include "catalog/named.h"

/* A file may be cleaned up between our reading the pointer and reading the file. */
enum { LOAD_ATTEMPTS = 4 };

typedef struct {
    ice_named_table named;
    const ice_pointer_ops *ops;
} pointer_table;

static ice_rc read_state(ice_ctx *ctx, ice_named_table *self, const char *path)
{
    ice_table *table = &self->table;
    const ice_meta *meta = NULL;
    ice_state *state;
    ice_rc rc = ice_named_table_connect(ctx, self, path);
    if (rc || ice_table_is_at(table, path))
        return rc;
    rc = ice_metafile_read(ctx, table->io, path, 0, NULL, &meta);
    if (!rc)
        rc = ice_state_new(ctx, meta, table->io, path, NULL, &state);
    if (!rc)
        ice_table_advance(table, state);
    ice_release(meta);
    return rc;
}

/* A state's `metadata_path` is spelt exactly as the pointer is, since the swap compares text. */
static ice_rc load(ice_ctx *ctx, ice_table *table)
{
    pointer_table *self = (pointer_table *)table;
    for (int attempt = 1;; attempt++) {
        ice_arena arena = { 0 };
        char *path;
        ice_rc rc = self->ops->get(ctx, self->named.table.catalog, &arena, &self->named.name, &path);
        bool is_listed = !rc;
        if (!rc)
            rc = read_state(ctx, &self->named, path);
        ice_arena_free(&arena);
        if (rc != ICE_NOT_FOUND || !is_listed)
            return rc;
        if (attempt == LOAD_ATTEMPTS)
            return ice_wrap(ctx, ICE_CORRUPT, "the catalog names a metadata file that is gone");
    }
}

static ice_rc write_durably(ice_ctx *ctx, ice_io *io, const char *path, ice_slice bytes)
{
    ice_sink *sink = NULL;
    ice_rc rc = ice_sink_open(ctx, io, path, &sink);
    if (!rc)
        rc = ice_sink_write(ctx, sink, bytes);
    if (!rc)
        rc = ice_sink_finish(ctx, sink);
    ice_sink_close(ctx, sink);
    return rc ? rc : ice_io_sync(ctx, io);
}

static ice_rc choose_path(ice_ctx *ctx, ice_arena *arena, ice_state *state, int64_t version, ice_ending ending)
{
    char uuid[ICE_UUID_TEXT_BYTES];
    const char *folder = ice_state_folder(ctx, state, arena, ICE_METADATA_FOLDER);
    ice_rc rc = folder ? ice_random_uuid(ctx, uuid) : ICE_NOMEM;
    if (rc)
        return rc;
    state->metadata_path =
        ice_arena_format(ctx, &state->arena, "%s/%05" PRId64 "-%s%s", folder, version, uuid, ice_endings[ending]);
    return state->metadata_path ? ICE_OK : ICE_NOMEM;
}

/* Writes the file and points to it; from nothing, when `base` is NULL. */
static ice_rc publish(ice_ctx *ctx, pointer_table *self, const ice_state *base, const ice_meta *meta)
{
    ice_named_table *named = &self->named;
    ice_io *io = base ? base->io : named->table.io;
    ice_arena arena = { 0 };
    ice_buf bytes = { 0 };
    ice_state *made = NULL;
    ice_ending ending;
    int64_t version = base ? ICE_MAX(ice_metafile_name_of(base->metadata_path).version, -1) + 1 : 0;
    ice_rc rc = ice_metafile_ending(ctx, meta, &ending);
    if (!rc)
        rc = ice_metafile_encode(ctx, meta, ending, &bytes);
    if (!rc)
        rc = ice_state_new(ctx, meta, io, "", NULL, &made);
    if (!rc)
        rc = choose_path(ctx, &arena, made, version, ending);
    if (rc)
        goto done;
    rc = write_durably(ctx, io, made->metadata_path, ice_buf_slice(&bytes));
    if (!rc)
        rc = base ? self->ops->swap(ctx, named->table.catalog, &named->name, base->metadata_path, made->metadata_path)
                  : named->table.catalog->ops->add(ctx, named->table.catalog, &named->name, made->metadata_path);
    if (!rc)
        ice_table_advance(&named->table, ice_retain(made));
    else if (rc != ICE_COMMIT_UNKNOWN)
        ice_io_discard(ctx, io, made->metadata_path);
done:
    ice_release(made);
    ice_buf_free(&bytes);
    ice_arena_free(&arena);
    return rc;
}

/* Deletes the files that have just dropped out of the metadata log. A failure only leaves them behind. */
static void clean_up(ice_ctx *ctx, const ice_meta *base, const ice_state *state)
{
    ice_arena arena = { 0 };
    for (size_t i = 0; i + state->meta->metadata_log_count <= base->metadata_log_count; i++) {
        const char *path = ice_state_resolve(ctx, state, &arena, base->metadata_log[i].path);
        bool owned;
        if (path && ice_metafile_name_of(path).is_metadata && !ice_state_owns(ctx, state, path, &owned) && owned)
            ice_io_discard(ctx, state->io, path);
    }
    ice_arena_free(&arena);
}

static ice_rc commit(ice_ctx *ctx, ice_table *table, const ice_state *base, const ice_change *change)
{
    ice_meta *meta = NULL;
    ice_rc rc = ice_change_apply(ctx, change, base->meta, base->metadata_path, &meta);
    if (!rc)
        rc = publish(ctx, (pointer_table *)table, base, meta);
    if (!rc && ice_metafile_wants_cleanup(meta))
        clean_up(ctx, base->meta, table->state);
    ice_release(meta);
    return rc;
}

static ice_rc create(ice_ctx *ctx, ice_table *table, const ice_table_def *def)
{
    pointer_table *self = (pointer_table *)table;
    ice_named_table *named = &self->named;
    ice_arena arena = { 0 };
    ice_meta *meta = NULL;
    char *location;
    ice_rc rc = self->ops->get(ctx, named->table.catalog, &arena, &named->name, &location);
    if (!rc)
        rc = ice_catalog_has(ctx, named->table.catalog, &named->name);
    else if (rc == ICE_NOT_FOUND)
        rc = self->ops->place(ctx, named->table.catalog, &arena, &named->name, &location);
    if (!rc)
        rc = ice_meta_create(ctx, def, location, &meta);
    if (!rc)
        rc = ice_named_table_connect(ctx, named, location);
    if (!rc)
        rc = publish(ctx, self, NULL, meta);
    ice_release(meta);
    ice_arena_free(&arena);
    return rc;
}

ice_rc ice_pointer_table(ice_ctx *ctx, ice_catalog *catalog, const ice_pointer_ops *ops, const char *scope,
                         const ice_name *name, ice_table **out)
{
    static const ice_table_ops OPS = { .load = load, .commit = commit, .create = create };
    ice_rc rc = ice_named_table_new(ctx, &OPS, sizeof(pointer_table), catalog, scope, name, out);
    if (!rc)
        ((pointer_table *)*out)->ops = ops;
    return rc;
}
