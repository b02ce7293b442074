/* parquet/index.h: a chunk's page index: where its pages are, and their statistics. */
#ifndef ICE_PARQUET_INDEX_H
#define ICE_PARQUET_INDEX_H

#include "format/parquet/footer.h"

typedef struct {
    ice_byte_range bytes; /* with its header */
    int64_t first_row;    /* the rows of the group that start before the page */
} ice_pq_place;

typedef struct {
    ice_pq_object object;
    ice_pq_place *pages; /* one more than `count`: the last has the group's row count */
    uint32_t count;
} ice_pq_offset_index;

typedef struct {
    ice_pq_object object;
    ice_pq_stats *pages;
    bool *all_null;
    uint32_t count;
} ice_pq_column_index;

/* Whether a chunk's metadata points at an index. */
static inline bool ice_pq_has_index(ice_byte_range range)
{
    return range.offset > 0 && range.len > 0;
}

ice_pq_key ice_pq_offset_index_key(const ice_pq_chunk_meta *meta, int64_t rows);
ice_pq_key ice_pq_column_index_key(const ice_pq_chunk_meta *meta);

/* Each gives a new reference. */
ICE_CHECKED ice_rc ice_pq_offset_index_load(ice_ctx *ctx, ice_pq_input *input, const ice_pq_chunk_meta *meta,
                                            int64_t rows, const ice_pq_offset_index **out);
ICE_CHECKED ice_rc ice_pq_column_index_load(ice_ctx *ctx, ice_pq_input *input, const ice_pq_chunk_meta *meta,
                                            const ice_pq_column_index **out);

/* The last of `count` places whose first row is not after `row`. */
size_t ice_pq_place_find(const ice_pq_place *places, size_t count, int64_t row);

#endif
