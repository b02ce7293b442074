/* orc/zones.h: what ORC's statistics and Bloom filters say of a top-level column, as far as they can be trusted.
 *
 * They work as the operations of ice_reader_ops do. Statistics that are absent or damaged say nothing. */
#ifndef ICE_FORMAT_ORC_ZONES_H
#define ICE_FORMAT_ORC_ZONES_H

#include "format/orc/input.h"
#include "format/orc/plan.h"

typedef struct {
    ice_orc_input *input;
    const ice_orc_node *node;
    size_t stripe;
    ice_row_range rows; /* the stripe's */
} ice_orc_chunk;

ICE_CHECKED ice_rc ice_orc_stripe_zone(ice_ctx *ctx, const ice_orc_chunk *chunk, ice_arena *arena, ice_zone *out);
ICE_CHECKED ice_rc ice_orc_stride_zones(ice_ctx *ctx, const ice_orc_chunk *chunk, ice_arena *arena,
                                        const ice_page_zone **out, size_t *count);
ICE_CHECKED ice_rc ice_orc_may_contain(ice_ctx *ctx, const ice_orc_chunk *chunk, const ice_value *values, size_t count,
                                       bool *out);

#endif
