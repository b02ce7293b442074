#include "ops/relocate_deletes.h"

#include "base/env.h"
#include "io/path.h"
#include "scan/deletes.h"
#include "write/deletes.h"

typedef struct {
    const ice_state *state;
    ice_map files; /* by new path, to its ice_positions */
    ice_arena arena;
    ice_slice last_path; /* as recorded */
    ice_positions *last;
} collection;

/* A file outside the table keeps its spelling, with the scheme that other engines know it by. */
const char *ice_relocated_path(ice_ctx *ctx, ice_arena *arena, const ice_state *state, const char *recorded)
{
    const char *resolved = ice_state_resolve(ctx, state, arena, recorded);
    const char *normal = ice_path_normal(ctx, arena, recorded);
    if (!resolved || !normal)
        return NULL;
    return strcmp(resolved, normal) == 0 ? ice_arena_strdup(ctx, arena, recorded) : resolved;
}

static ice_rc switch_file(ice_ctx *ctx, collection *self, ice_slice recorded)
{
    const char *text = ice_arena_slice_dup(ctx, &self->arena, recorded);
    const char *path = text ? ice_relocated_path(ctx, &self->arena, self->state, text) : NULL;
    ice_map_entry *entry;
    ice_rc rc = path ? ice_map_put(ctx, &self->files, ice_slice_text(path), &entry) : ICE_NOMEM;
    if (rc)
        return rc;
    if (!entry->value)
        entry->value = ice_arena_calloc(ctx, &self->arena, 1, sizeof(ice_positions));
    self->last_path = ice_slice_of(text, recorded.len);
    self->last = entry->value;
    return self->last ? ICE_OK : ICE_NOMEM;
}

static ice_rc collect(ice_ctx *ctx, void *argument, const ice_vector *columns, uint32_t count)
{
    collection *self = argument;
    ice_rc rc = ICE_OK;
    for (uint32_t row = 0; row < count && !rc; row++) {
        ice_value path = ice_vector_get(&columns[0], row), position = ice_vector_get(&columns[1], row);
        if (path.null || position.null || position.i < 0)
            return ice_fail(ctx, ICE_CORRUPT, "a position delete has no path or no position");
        if (!self->last || !ice_slice_equal(path.s, self->last_path))
            rc = switch_file(ctx, self, path.s);
        if (!rc)
            rc = ice_positions_add(ctx, self->last, position.i);
    }
    return rc;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const ice_deletion_vector *)a)->data_file, ((const ice_deletion_vector *)b)->data_file);
}

static ice_rc write_copy(ice_ctx *ctx, collection *self, ice_output *output, const ice_entry *file)
{
    size_t count = self->files.count;
    ice_deletion_vector *sets = ice_arena_alloc(ctx, &self->arena, count, sizeof *sets);
    if (!sets)
        return ICE_NOMEM;
    for (size_t i = 0; i < count; i++)
        sets[i] = (ice_deletion_vector){ .data_file = (const char *)self->files.entries[i].key.ptr,
                                         .positions = self->files.entries[i].value };
    qsort(sets, count, sizeof *sets, compare_paths);
    return ice_write_position_file(ctx, output, file, (size_t)ctx->env->settings.memory / 2, sets, count);
}

ice_rc ice_relocate_deletes(ice_ctx *ctx, ice_arena *arena, const ice_state *state, ice_output *output,
                            const ice_entry *file, ice_entry *out)
{
    const ice_field *const columns[] = { &ice_delete_path_field, &ice_delete_position_field };
    const ice_read_spec spec = { .columns = columns, .column_count = ICE_COUNT(columns), .rows = file->rows };
    collection self = { .state = state };
    ice_reader *reader = NULL;
    ice_rc rc = ice_delete_file_open(ctx, state, file, &spec, &reader);
    if (!rc)
        rc = ice_reader_for_each(ctx, reader, collect, &self);
    ice_reader_close(reader);
    if (!rc && self.files.count)
        rc = write_copy(ctx, &self, output, file);

    /* A file without rows has no paths in it, and only its own has to change. */
    const ice_entry_list *written = ice_output_files(output);
    if (!rc)
        rc = ice_entry_copy(ctx, arena, self.files.count ? &written->items[written->count - 1] : file, out);
    if (!rc && !self.files.count && !(out->path = ice_relocated_path(ctx, arena, state, file->path)))
        rc = ICE_NOMEM;
    for (size_t i = 0; i < self.files.count; i++)
        if (self.files.entries[i].value)
            ice_positions_free(self.files.entries[i].value);
    ice_map_free(&self.files);
    ice_arena_free(&self.arena);
    return rc;
}
