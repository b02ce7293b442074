/* parquet/prune.h: what statistics and Bloom filters say of a top-level leaf. When in doubt, they say nothing. */
#ifndef ICE_PARQUET_PRUNE_H
#define ICE_PARQUET_PRUNE_H

#include "format/parquet/leaf.h"

/* These work as the reader's operations do, on the leaf's open chunk. */
void ice_pq_chunk_zone(ice_ctx *ctx, const ice_pq_footer *footer, const ice_pq_leaf *leaf, ice_zone *out);
ICE_CHECKED ice_rc ice_pq_page_zones(ice_ctx *ctx, const ice_pq_footer *footer, ice_pq_leaf *leaf, ice_arena *arena,
                                     const ice_page_zone **out, size_t *count);
ICE_CHECKED ice_rc ice_pq_bloom_may_contain(ice_ctx *ctx, const ice_pq_leaf *leaf, const ice_value *values,
                                            size_t count, bool *out);

#endif
