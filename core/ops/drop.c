/* ops/drop.c: see drop.h. All is read first, so that a table with unreadable metadata stays as it is. */
#include "ops/drop.h"

#include "base/map.h"
#include "manifest/read.h"

typedef struct {
    const ice_state *state;
    ice_map files; /* resolved paths */
    ice_arena scratch;
} inventory;

static ice_rc note(ice_ctx *ctx, inventory *found, const char *recorded)
{
    if (!recorded)
        return ICE_OK;
    ice_map_entry *entry;
    ice_arena_reset(&found->scratch);
    const char *path = ice_state_resolve(ctx, found->state, &found->scratch, recorded);
    return path ? ice_map_put(ctx, &found->files, ice_slice_text(path), &entry) : ICE_NOMEM;
}

/* A deleted entry's file may be another table's by now; if an older snapshot of ours has it, that will say so. */
static ice_rc note_entry(ice_ctx *ctx, void *argument, const ice_entry *entry)
{
    return entry->status == ICE_DELETED ? ICE_OK : note(ctx, argument, entry->path);
}

static ice_rc note_snapshot(ice_ctx *ctx, inventory *found, const ice_snapshot *snapshot)
{
    static const ice_manifest_projection NO_STATISTICS = { 0 };
    const ice_manifest_list *list = NULL;
    ice_rc rc = ice_manifest_list_load(ctx, found->state, snapshot, &list);
    for (size_t i = 0; !rc && i < list->count; i++) {
        size_t before = found->files.count;
        rc = note(ctx, found, list->manifests[i].path);
        if (!rc && found->files.count > before)
            rc = ice_manifest_for_each(ctx, found->state, &list->manifests[i], &NO_STATISTICS, note_entry, found);
    }
    ice_release(list);
    return rc ? rc : note(ctx, found, snapshot->manifest_list);
}

static ice_rc note_statistics(ice_ctx *ctx, inventory *found, const char *key)
{
    const json_t *list = json_object_get(found->state->meta->document, key);
    ice_rc rc = ICE_OK;
    for (size_t i = 0; !rc && i < json_array_size(list); i++)
        rc = note(ctx, found, ice_json_text(json_object_get(json_array_get(list, i), "statistics-path")));
    return rc;
}

static ice_rc take_inventory(ice_ctx *ctx, inventory *found)
{
    const ice_meta *meta = found->state->meta;
    bool may_delete;
    ice_rc rc = ice_props_bool(ctx, &meta->properties, "gc.enabled", true, &may_delete);
    if (!rc && !may_delete)
        return ice_fail(ctx, ICE_DENIED, "the table's gc.enabled is false: its files may belong to others too");
    for (size_t i = 0; !rc && i < meta->snapshot_count; i++)
        rc = note_snapshot(ctx, found, &meta->snapshots[i]);
    for (size_t i = 0; !rc && i < meta->metadata_log_count; i++)
        rc = note(ctx, found, meta->metadata_log[i].path);
    if (!rc)
        rc = note_statistics(ctx, found, "statistics");
    if (!rc)
        rc = note_statistics(ctx, found, "partition-statistics");
    return rc ? rc : note(ctx, found, found->state->metadata_path);
}

static ice_rc delete_files(ice_ctx *ctx, const inventory *found, int64_t *deleted)
{
    ice_rc rc = ICE_OK;
    for (size_t i = 0; !rc && i < found->files.count; i++) {
        const char *path = (const char *)found->files.entries[i].key.ptr;
        bool owned = false;
        rc = ice_poll(ctx);
        if (!rc)
            rc = ice_state_owns(ctx, found->state, path, &owned);
        if (!rc && owned)
            rc = ice_io_remove(ctx, found->state->io, path);
        *deleted += !rc && owned;
    }
    return rc ? ice_wrap(ctx, rc, "the table was dropped, but some of its files are left") : ICE_OK;
}

ice_rc ice_drop_table(ice_ctx *ctx, ice_catalog *catalog, const char *name, bool purge, int64_t *deleted)
{
    *deleted = purge && catalog->ops->purges ? ICE_ABSENT : 0;
    if (!purge || catalog->ops->purges)
        return ice_catalog_drop(ctx, catalog, name, purge);
    ice_table *table = NULL;
    inventory found = { 0 };
    ice_rc rc = ice_catalog_table(ctx, catalog, name, &table);
    if (!rc)
        rc = ice_table_load(ctx, table, &found.state);
    if (!rc)
        rc = take_inventory(ctx, &found);
    if (!rc)
        rc = ice_catalog_drop(ctx, catalog, name, purge);
    if (!rc)
        rc = delete_files(ctx, &found, deleted);
    ice_map_free(&found.files);
    ice_arena_free(&found.scratch);
    ice_release(found.state);
    ice_table_free(table);
    return rc;
}
