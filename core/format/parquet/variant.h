/* parquet/variant.h: variants, which a file keeps as a group of `metadata`, `value` and, when they are shredded,
 * `typed_value`. The group is read as any struct is, and its rows are then put together again. */
#ifndef ICE_PARQUET_VARIANT_H
#define ICE_PARQUET_VARIANT_H

#include "format/parquet/schema.h"

/* The struct to read the group as, and its source, with matching ids. */
ICE_CHECKED ice_rc ice_pq_variant_layout(ice_ctx *ctx, ice_arena *arena, const ice_pq_node *group, ice_source *source,
                                         ice_field *out);

/* From a vector of that struct to one of `type`. */
ICE_CHECKED ice_rc ice_pq_variant_join(ice_ctx *ctx, ice_arena *arena, const ice_vector *stored, const ice_type *type,
                                       ice_vector *out);

#endif
