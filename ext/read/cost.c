#include "ext/read/cost.h"

/* In SQLite's units, where a row of a native table costs about 3. */
#define COST_OF_A_START 30.0
#define COST_OF_A_ROW_RETURNED 2.0
#define COST_OF_A_ROW_FILTERED 0.1
#define ROWS_WHEN_UNKNOWN 1e6
#define ROWS_FOR_A_JOIN_KEY 10.0 /* as SQLite assumes of an index */

ice_estimate ice_estimate_table(const ice_vtab *vtab, bool by_rowid)
{
    ice_ctx ctx;
    ice_ctx_init(&ctx, vtab->connection->env);
    ice_view view;
    double total = ROWS_WHEN_UNKNOWN;
    if (!ice_target_view(&ctx, &vtab->target, NULL, &view)) {
        int64_t recorded = view.snapshot ? ice_snapshot_count(view.snapshot, "total-records") : 0;
        total = recorded >= 0 ? (double)recorded : total;
    }
    /* A statement may outlive an empty table, and should not then be left with nested full scans. */
    total = ICE_MAX(total, ROWS_FOR_A_JOIN_KEY * ROWS_FOR_A_JOIN_KEY);
    return (ice_estimate){ vtab, total, by_rowid ? 1 : total, by_rowid, false };
}

static bool is_identifier(const ice_vtab *vtab, uint32_t column)
{
    const ice_schema *schema = vtab->target.handle->state->meta->schema;
    return schema->identifier_count == 1 && schema->identifier_ids[0] == vtab->declared.fields[column].id;
}

void ice_estimate_narrow(ice_estimate *estimate, const ice_constraint *constraint, sqlite3_value *literal)
{
    switch (constraint->op) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
    case SQLITE_INDEX_CONSTRAINT_IS:
        if (constraint->is_list) {
            estimate->rows /= 10;
        } else if (is_identifier(estimate->vtab, constraint->column)) {
            estimate->rows /= estimate->total;
        } else {
            estimate->rows *= literal ? 0.05 : ROWS_FOR_A_JOIN_KEY / estimate->total;
        }
        estimate->is_probe |= !literal && !constraint->is_list;
        break;
    case SQLITE_INDEX_CONSTRAINT_NE:
    case SQLITE_INDEX_CONSTRAINT_ISNOT:
    case SQLITE_INDEX_CONSTRAINT_ISNOTNULL:
        estimate->rows *= 0.9;
        break;
    case SQLITE_INDEX_CONSTRAINT_ISNULL:
        estimate->rows *= 0.05;
        break;
    default:
        estimate->rows /= 3;
    }
}

void ice_estimate_report(const ice_estimate *estimate, sqlite3_index_info *info)
{
    double rows = ICE_MAX(estimate->rows, 1);
    double searched = estimate->by_rowid || estimate->is_probe ? rows : estimate->total;
    info->estimatedRows = (sqlite3_int64)ICE_MIN(rows, 1e18);
    info->estimatedCost = COST_OF_A_START + searched * COST_OF_A_ROW_FILTERED + rows * COST_OF_A_ROW_RETURNED;
}
