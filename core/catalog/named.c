/* catalog/named.c: see named.h. */
#include "catalog/named.h"

#include "io/path.h"

ice_rc ice_named_table_new(ice_ctx *ctx, const ice_table_ops *ops, size_t size, ice_catalog *catalog, const char *scope,
                           const ice_name *name, ice_table **out)
{
    ice_named_table *self = ice_table_new(ctx, ops, size, catalog);
    if (!self)
        return ICE_NOMEM;
    ice_table *table = &self->table;
    const char *text = ice_name_text(ctx, &table->arena, name);
    if (text)
        table->identity =
            ice_arena_format(ctx, &table->arena, "%s in %s%s%s", text, catalog->uri, *scope ? "#" : "", scope);
    ice_rc rc = table->identity ? ice_name_copy(ctx, &table->arena, name, &self->name) : ICE_NOMEM;
    return ice_table_hand_over(rc, table, out);
}

static ice_slice server_of(const char *path)
{
    return ice_slice_of(path, ice_path_is_local(path) ? 0 : (size_t)(ice_path_rest(path) - path));
}

ice_rc ice_named_table_connect(ice_ctx *ctx, ice_named_table *self, const char *path)
{
    if (!self->home || !ice_slice_equal(server_of(self->home), server_of(path)))
        self->home = ice_arena_strdup(ctx, &self->table.arena, path);
    return self->home ? ice_table_connect(ctx, &self->table, self->home) : ICE_NOMEM;
}
