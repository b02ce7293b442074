/* ext/write/cell.h: SQLite's values as Iceberg's. */
#ifndef ICE_EXT_WRITE_CELL_H
#define ICE_EXT_WRITE_CELL_H

#include "column/builder.h"
#include "ext/connection.h"

/* Adds the value, converted to the builder's type. `scratch` may be reset afterwards. */
ICE_CHECKED ice_rc ice_cell_add(ice_ctx *ctx, ice_arena *scratch, ice_builder *builder, sqlite3_value *value);

/* Whether several values of the type could reach SQLite as this one, so that converting it back may lose something. */
bool ice_cell_is_ambiguous(const ice_type *type, sqlite3_value *value);

/* For an ambiguous value: whether it is how this row reaches SQLite. */
ICE_CHECKED ice_rc ice_cell_shows(ice_ctx *ctx, sqlite3_value *value, const ice_vector *vector, uint32_t row,
                                  bool *out);

#endif
