#include "ext/read/changes.h"

#include "base/alloc.h"

static void choose_columns(const ice_vtab *vtab, const ice_reading *reading, ice_scan_column *columns,
                           ice_change_request *request)
{
    uint32_t own = vtab->declared.field_count;
    request->compared = (ice_change_columns){ columns, own };
    request->returned = (ice_change_columns){ columns + own, 0 };
    for (uint32_t i = 0; i < own; i++)
        columns[i].field = ice_vtab_field(vtab, reading->view.schema, i);
    for (uint32_t i = 0; i < own + ICE_HIDDEN_COUNT; i++)
        if (reading->columns[i].index >= 0)
            columns[own + request->returned.count++].field = reading->columns[i].field;
}

/* Each pair of versions takes the rowids of a file that has no rows. */
static ice_rc first_rowid(ice_ctx *ctx, const ice_vtab *vtab, const ice_change_request *request, int64_t *out)
{
    ice_entry pair = ice_entry_blank();
    char *name = ice_format(ctx, "changes to %" PRId64, request->to.snapshot ? request->to.snapshot->id : ICE_ABSENT);
    pair.path = name;
    pair.data_sequence = request->from ? request->from->id : ICE_ABSENT;
    pair.rows = 0;
    ice_rc rc = name ? ice_rowid_base(ctx, &vtab->target.handle->rowids, &pair, out) : ICE_NOMEM;
    ice_free(name);
    return rc;
}

ice_rc ice_change_reading_new(ice_ctx *ctx, const ice_vtab *vtab, const ice_reading *reading, sqlite3_value *from,
                              ice_change_reading **out)
{
    ice_view start = { 0 };
    ice_rc rc = ICE_OK;
    if (from && sqlite3_value_type(from) != SQLITE_NULL && (rc = ice_target_view(ctx, &vtab->target, from, &start)))
        return rc;
    size_t most_columns = (size_t)vtab->declared.field_count * 2 + ICE_HIDDEN_COUNT;
    ice_change_reading *made = ice_calloc(ctx, 1, sizeof *made + most_columns * sizeof *made->columns);
    if (!made)
        return ICE_NOMEM;
    ice_change_request request = { .to = reading->view, .from = start.snapshot };
    choose_columns(vtab, reading, made->columns, &request);
    rc = ice_changes_new(ctx, &request, &made->changes);
    if (!rc)
        rc = first_rowid(ctx, vtab, &request, &made->next_rowid);
    if (rc)
        ice_change_reading_free(made);
    else
        *out = made;
    return rc;
}

ice_rc ice_change_reading_next(ice_ctx *ctx, ice_change_reading *reading, const ice_batch **out)
{
    ice_rc rc = ice_changes_next(ctx, reading->changes, out, &reading->change);
    reading->batch_rowid = reading->next_rowid;
    reading->next_rowid += *out ? (*out)->count : 0;
    return rc;
}

void ice_change_reading_column(const ice_change_reading *reading, sqlite3_context *result, ice_hidden_column column)
{
    if (column == ICE_HIDDEN_CHANGE_TYPE)
        sqlite3_result_text(result, reading->change.inserted ? "INSERT" : "DELETE", -1, SQLITE_STATIC);
    else if (column == ICE_HIDDEN_COMMIT_SNAPSHOT_ID)
        sqlite3_result_int64(result, reading->change.snapshot_id);
    else if (column == ICE_HIDDEN_CHANGE_ORDINAL)
        sqlite3_result_int64(result, reading->change.ordinal);
}

void ice_change_reading_free(ice_change_reading *reading)
{
    if (!reading)
        return;
    ice_changes_free(reading->changes);
    ice_free(reading);
}
