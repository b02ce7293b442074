#include "ext/read/ordering.h"

#include <float.h>

/* What sqlite3_vtab_distinct says the terms are for. Groups are sorted like any order, because users are used to that,
 * and because some versions of SQLite count on it when an ORDER BY repeats the GROUP BY. */
enum { FOR_ORDER, FOR_GROUPS, FOR_DISTINCT, FOR_DISTINCT_IN_ORDER };
enum { ALL_ROWS_BITS = 62, INTEGER_DIGITS = 18 };

/* Whether two values are equal, less or greater for SQLite exactly when they are for us. */
static bool sorts_alike(const ice_vtab *vtab, int column)
{
    if (column < 0 || (uint32_t)column >= vtab->declared.field_count)
        return false;
    const ice_type *type = &vtab->declared.fields[column].type;
    if (type->id == ICE_DECIMAL) /* longer ones can round to the same REAL */
        return vtab->target.arguments.decimal_text || type->precision <= (type->scale ? DBL_DIG : INTEGER_DIGITS);
    return ice_types[type->id].ordered && (type->id != ICE_STRING || vtab->is_utf8);
}

/* LIMIT and OFFSET stay SQLite's, as it may still turn rows away. */
static uint8_t wanted_bits(sqlite3_index_info *info)
{
    double rows = 0;
    for (int i = 0; i < info->nConstraint; i++) {
        sqlite3_value *literal = NULL;
        int op = info->aConstraint[i].op;
        if ((op == SQLITE_INDEX_CONSTRAINT_LIMIT || op == SQLITE_INDEX_CONSTRAINT_OFFSET) &&
            sqlite3_vtab_rhs_value(info, i, &literal) == SQLITE_OK)
            rows += sqlite3_value_double(literal);
    }
    uint8_t bits = 0;
    while (bits < ALL_ROWS_BITS && rows >= (double)(UINT64_C(1) << bits))
        bits++;
    return bits;
}

static void describe(const ice_vtab *vtab, const ice_ordering *ordering, int purpose, sqlite3_str *words)
{
    sqlite3_str_appendall(words, ordering->distinct      ? ", DISTINCT "
                                 : purpose == FOR_GROUPS ? ", GROUP BY "
                                                         : ", ORDER BY ");
    for (unsigned i = 0; i < ordering->count; i++)
        sqlite3_str_appendf(words, "%s%s%s", i ? ", " : "", vtab->declared.fields[ordering->columns[i]].name,
                            ordering->descending >> i & 1 ? " DESC" : "");
}

ice_ordering ice_ordering_accept(const ice_vtab *vtab, sqlite3_index_info *info, sqlite3_str *words)
{
    ice_ordering none = { .count = 0 }, ordering = none;
    uint64_t others = info->colUsed;
    if (info->nOrderBy < 1 || info->nOrderBy > ICE_MOST_ORDER_TERMS)
        return none;
    for (; ordering.count < info->nOrderBy; ordering.count++) {
        const struct sqlite3_index_orderby *term = &info->aOrderBy[ordering.count];
        if (!sorts_alike(vtab, term->iColumn))
            return none;
        ordering.columns[ordering.count] = (uint16_t)term->iColumn;
        ordering.descending |= (uint8_t)((term->desc != 0) << ordering.count);
        others &= term->iColumn < ICE_LAST_USAGE_BIT ? ~(UINT64_C(1) << term->iColumn) : UINT64_MAX;
    }
    /* SQLite does not count the rowid among the columns used, but a test of it usually shows as a constraint. */
    for (int i = 0; i < info->nConstraint; i++)
        others |= info->aConstraint[i].iColumn < 0;
    int purpose = sqlite3_vtab_distinct(info);
    ordering.distinct = purpose >= FOR_DISTINCT && !others;
    if (purpose == FOR_DISTINCT && !ordering.distinct)
        return none;
    ordering.wanted_bits = purpose == FOR_ORDER ? wanted_bits(info) : ALL_ROWS_BITS;
    info->orderByConsumed = true;
    describe(vtab, &ordering, purpose, words);
    return ordering;
}
