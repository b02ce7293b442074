/* ext/read/cost.h: row estimates and costs, from which SQLite chooses a join order. */
#ifndef ICE_EXT_READ_COST_H
#define ICE_EXT_READ_COST_H

#include "ext/read/constraint.h"

typedef struct {
    const ice_vtab *vtab;
    double total, rows;
    bool by_rowid;
    bool is_probe; /* has an equality whose value may differ for each outer row */
} ice_estimate;

ice_estimate ice_estimate_table(const ice_vtab *vtab, bool by_rowid);

/* `literal` is the operand, or NULL when it is not known yet. */
void ice_estimate_narrow(ice_estimate *estimate, const ice_constraint *constraint, sqlite3_value *literal);

void ice_estimate_report(const ice_estimate *estimate, sqlite3_index_info *info);

#endif
