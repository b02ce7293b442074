/* orc/schema.h: a table's schema as ORC's types, with the attributes that Iceberg prescribes. */
#ifndef ICE_FORMAT_ORC_SCHEMA_H
#define ICE_FORMAT_ORC_SCHEMA_H

#include "format/orc/bridge.h"
#include "type/type.h"

/* In pre-order, without fields of type unknown. `bloom_columns` is dotted names with commas between, or `*`. */
ICE_CHECKED ice_rc ice_orc_schema(ice_ctx *ctx, ice_arena *arena, const ice_type *schema, const char *bloom_columns,
                                  const ice_orc_type **out);

#endif
