/* column/metrics.h: the counts and bounds that a manifest records for a file, gathered from its rows. */
#ifndef ICE_COLUMN_METRICS_H
#define ICE_COLUMN_METRICS_H

#include "base/props.h"
#include "column/vector.h"

/* Each count may be ICE_ABSENT, and each bound's `ptr` NULL: that means unknown, never zero. */
typedef struct {
    int32_t field_id;
    int64_t size, values, nulls, nans;
    ice_slice lower, upper; /* the single-value binary form */
} ice_column_stats;

/* By field id, for qsort and bsearch. */
int ice_column_stats_compare(const void *a, const void *b);

typedef struct ice_metrics ice_metrics;

/* `schema` is a struct. Follows the write.metadata.metrics.* properties; NULL `properties` keeps everything in full. */
ICE_CHECKED ice_rc ice_metrics_new(ice_ctx *ctx, const ice_type *schema, const ice_props *properties,
                                   ice_metrics **out);

/* One vector for each top-level field. */
ICE_CHECKED ice_rc ice_metrics_add(ice_ctx *ctx, ice_metrics *metrics, const ice_vector *columns);

/* By ascending field id, with sizes absent. For a field inside a list or map, so is all the rest. */
ICE_CHECKED ice_rc ice_metrics_finish(ice_ctx *ctx, const ice_metrics *metrics, ice_arena *arena,
                                      ice_column_stats **out, size_t *count);
void ice_metrics_free(ice_metrics *metrics);

/* Shortens the bounds of a string, at code points, or of bytes. An upper bound is rounded up, into the arena, and gets
 * a NULL `ptr` when none that short exists. */
ice_slice ice_truncate_lower(const ice_type *type, ice_slice bound, size_t length);
ICE_CHECKED ice_rc ice_truncate_upper(ice_ctx *ctx, ice_arena *arena, const ice_type *type, ice_slice bound,
                                      size_t length, ice_slice *out);

#endif
