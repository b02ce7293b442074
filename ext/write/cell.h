/* ext/write/cell.h: SQLite's values as Iceberg's. */
#ifndef ICE_EXT_WRITE_CELL_H
#define ICE_EXT_WRITE_CELL_H

#include "column/builder.h"
#include "ext/connection.h"
#include "type/text.h"
#include "type/time.h"

/* ice_cell_add for any value, whose sqlite3_value_type is `kind`. */
ICE_CHECKED ice_rc ice_cell_convert(ice_ctx *ctx, ice_arena *scratch, ice_builder *builder, sqlite3_value *value,
                                    int kind);

/* Adds the value, converted to the builder's type. `scratch` may be reset afterwards. Calls are most of what a load
 * costs, so the commonest values take few. */
ICE_CHECKED static inline __attribute__((always_inline)) ice_rc ice_cell_add(ice_ctx *ctx, ice_arena *scratch,
                                                                             ice_builder *builder, sqlite3_value *value)
{
    ice_type_id id = builder->type->id;
    int kind = sqlite3_value_type(value);
    bool added = false;
    if (kind == SQLITE_INTEGER && (id == ICE_LONG || id == ICE_INT)) {
        int64_t integer = sqlite3_value_int64(value);
        added = (id == ICE_LONG || integer == (int32_t)integer) && ice_builder_try_word(builder, &integer);
    } else if (kind == SQLITE_FLOAT && id == ICE_DOUBLE) {
        double real = sqlite3_value_double(value);
        added = ice_builder_try_word(builder, &real);
    } else if (kind == SQLITE_TEXT && (id == ICE_STRING || id == ICE_TIMESTAMP || id == ICE_TIMESTAMPTZ)) {
        ice_slice text = { .ptr = sqlite3_value_text(value) };
        text.len = text.ptr ? (size_t)sqlite3_value_bytes(value) : 0;
        int64_t micros;
        if (id != ICE_STRING)
            added = ice_plain_timestamp(text, &micros) && ice_builder_try_word(builder, &micros);
        else if (text.ptr && ice_is_utf8(text))
            return ice_builder_add_bytes(ctx, builder, text);
    }
    return added ? ICE_OK : ice_cell_convert(ctx, scratch, builder, value, kind);
}

/* Whether several values of the type could reach SQLite as this one, so that converting it back may lose something. */
bool ice_cell_is_ambiguous(const ice_type *type, sqlite3_value *value);

/* For an ambiguous value: whether it is how this row reaches SQLite. */
ICE_CHECKED ice_rc ice_cell_shows(ice_ctx *ctx, sqlite3_value *value, const ice_vector *vector, uint32_t row,
                                  bool *out);

#endif
