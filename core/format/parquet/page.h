/* parquet/page.h: page headers, and data pages made ready for random access.
 *
 * A page has a slot for each pair of levels. Without repetition a slot is a row; only a slot at the highest definition
 * level has a value. */
#ifndef ICE_PARQUET_PAGE_H
#define ICE_PARQUET_PAGE_H

#include "format/parquet/input.h"
#include "format/parquet/values.h"

typedef struct {
    int64_t offset;
    int64_t type;
    uint32_t header_bytes, stored_bytes, expanded_bytes;
    uint32_t count; /* of slots, or of dictionary entries */
    int64_t crc;    /* may be ICE_ABSENT */
    int64_t encoding;
    int64_t definition_encoding, repetition_encoding; /* version 1 */
    uint32_t definition_bytes, repetition_bytes;      /* version 2, where they are not compressed */
    bool is_compressed;
} ice_pq_page_header;

/* Shared, and the same for every type that the column may be read as. */
typedef struct {
    ice_pq_object object;
    int64_t file_bytes; /* with its header */
    uint32_t slots, rows;

    const uint8_t *definitions; /* by slot; NULL when all are at `uniform_level` */
    uint8_t uniform_level;
    const uint8_t *nulls;  /* by slot, 1 if it has no value; set whenever `definitions` is */
    const uint32_t *ranks; /* for every eighth slot, the values before it */

    const uint8_t *repetitions; /* by slot; NULL for a leaf that does not repeat */
    const uint32_t *row_starts; /* by row, then `slots`. Any slots before the first belong to an earlier page's row. */

    ice_pq_values values; /* only the count is set when they are dictionary codes */
    ice_slice codes;      /* `ptr` is NULL when they are not */
    unsigned code_width;
} ice_pq_page;

/* `guess.len`, which is positive, is read first: if it is the length of the whole page, one read fetches both. */
ICE_CHECKED ice_rc ice_pq_page_header_read(ice_ctx *ctx, ice_pq_input *input, ice_byte_range guess,
                                           ice_pq_page_header *out);

/* Checks and expands what follows a header, but for the levels of version 2. The arena holds the padded bytes. */
ICE_CHECKED ice_rc ice_pq_page_expand(ice_ctx *ctx, ice_pq_input *input, const ice_pq_page_header *header,
                                      int64_t codec, ice_arena *arena, ice_slice *levels, ice_slice *body);

/* Fills a new object from a data page of either version. */
ICE_CHECKED ice_rc ice_pq_page_decode(ice_ctx *ctx, ice_pq_input *input, const ice_pq_page_header *header,
                                      int64_t codec, const ice_pq_node *leaf, ice_pq_page *out);

/* Sums the first `count` of eight flags. */
static inline uint32_t ice_pq_count_nulls(const uint8_t *nulls, uint32_t count)
{
    uint64_t word;
    memcpy(&word, nulls, sizeof word);
    word = word << (32 - 4 * count) << (32 - 4 * count);
    return (uint32_t)(word * UINT64_C(0x0101010101010101) >> 56);
}

/* The values before a slot, or before the page's end. For a page with `nulls`. */
static inline uint32_t ice_pq_page_rank(const ice_pq_page *page, uint32_t slot)
{
    uint32_t within = slot % 8;
    return page->ranks[slot / 8] + within - ice_pq_count_nulls(page->nulls + slot - within, within);
}

#endif
