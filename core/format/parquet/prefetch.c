#include "format/parquet/prefetch.h"

/* Byte ranges to announce. */
typedef struct {
    ice_pq_input *input;
    ice_buf ranges;
} wish_list;

static bool is_in_cache(ice_ctx *ctx, ice_pq_input *input, ice_pq_key key)
{
    const void *object = ice_pq_cache_get(ctx, input, key);
    ice_release(object);
    return object;
}

static void wish(ice_ctx *ctx, wish_list *list, ice_byte_range range)
{
    if (range.len > 0 && ice_pq_input_covers(list->input, range) && !ice_pq_input_in_tail(list->input, range))
        ice_buf_add(ctx, &list->ranges, &range, sizeof range);
}

/* An empty list is not announced, since that would cancel the one before. */
static ice_rc announce(ice_ctx *ctx, wish_list *list)
{
    ice_rc rc = ice_buf_check(ctx, &list->ranges);
    size_t count = list->ranges.len / sizeof(ice_byte_range);
    if (!rc && count)
        rc = ice_file_prefetch(ctx, list->input->file, (const void *)list->ranges.ptr, count);
    ice_buf_free(&list->ranges);
    return rc;
}

static bool is_prunable(const ice_pq_column *column)
{
    return column->root.kind == ICE_PQ_FIELD_LEAF && ice_types[column->root.field->type.id].ordered;
}

static void wish_indexes(ice_ctx *ctx, wish_list *list, const ice_pq_chunk *chunk, bool bounds)
{
    const ice_pq_chunk_meta *meta = &chunk->meta;
    if (bounds && !chunk->bounds && !is_in_cache(ctx, list->input, ice_pq_column_index_key(meta)))
        wish(ctx, list, meta->column_index);
    if (!chunk->offsets && !is_in_cache(ctx, list->input, ice_pq_offset_index_key(meta, chunk->rows)))
        wish(ctx, list, meta->offset_index);
}

ice_rc ice_pq_fetch_indexes(ice_ctx *ctx, ice_pq_input *input, ice_pq_column *columns, uint32_t count, bool bounds)
{
    wish_list list = { .input = input };
    for (ice_pq_column *column = columns; column < columns + count; column++)
        for (size_t i = 0; i < column->leaf_count; i++)
            wish_indexes(ctx, &list, &column->leaves[i].chunk, bounds && is_prunable(column));
    ice_rc rc = announce(ctx, &list);
    /* In the order of the file, which has all column indexes before the offset indexes. */
    for (ice_pq_column *column = columns; column < columns + count && bounds && !rc; column++)
        if (is_prunable(column))
            rc = ice_pq_chunk_need_bounds(ctx, &column->leaves->chunk);
    for (ice_pq_column *column = columns; column < columns + count; column++)
        for (size_t i = 0; i < column->leaf_count && !rc; i++)
            rc = ice_pq_chunk_need_offsets(ctx, &column->leaves[i].chunk);
    return rc;
}

static void wish_chunk(ice_ctx *ctx, wish_list *list, const ice_pq_chunk *chunk)
{
    if (!chunk->copy && !is_in_cache(ctx, list->input, ice_pq_copy_key(chunk->meta.bytes)))
        wish(ctx, list, chunk->meta.bytes);
}

/* Once a writer gives up on its dictionary it does not go back, so only the first pages can need it. */
static void wish_dictionary(ice_ctx *ctx, wish_list *list, const ice_pq_leaf *leaf, int64_t first_row)
{
    const ice_pq_chunk *chunk = &leaf->chunk;
    int64_t coded = chunk->meta.coded_pages;
    if (coded >= 0 && coded < chunk->offsets->count && first_row >= chunk->offsets->pages[coded].first_row)
        return;
    const ice_type *type = leaf->conversion.type;
    if (type && !chunk->dictionary && !is_in_cache(ctx, list->input, ice_pq_chunk_dictionary_key(chunk, type)))
        wish(ctx, list, ice_pq_chunk_dictionary_bytes(chunk));
}

/* Neighbours make one range, which tells the file that they will be read one after the other. */
static void wish_page(ice_ctx *ctx, wish_list *list, ice_byte_range *run, ice_byte_range page)
{
    if (page.offset == run->offset + run->len) {
        run->len += page.len;
        return;
    }
    wish(ctx, list, *run);
    *run = page;
}

static void wish_pages(ice_ctx *ctx, wish_list *list, const ice_pq_chunk *chunk, int64_t group_first,
                       const ice_row_range *ranges, size_t count)
{
    const ice_pq_offset_index *index = chunk->offsets;
    const ice_pq_place *page = index->pages, *end = page + index->count;
    ice_byte_range run = { 0 };
    for (const ice_row_range *range = ranges; range < ranges + count; range++) {
        int64_t first = range->first - group_first;
        const ice_pq_place *found = index->pages + ice_pq_place_find(index->pages, index->count, first);
        for (page = ICE_MAX(page, found); page < end && page->first_row < first + range->count; page++)
            if (!is_in_cache(ctx, list->input, ice_pq_chunk_page_key(chunk, page->bytes.offset)))
                wish_page(ctx, list, &run, page->bytes);
    }
    wish(ctx, list, run);
}

ice_rc ice_pq_prefetch_rows(ice_ctx *ctx, ice_pq_input *input, ice_pq_column *columns, uint32_t count,
                            ice_row_range group, const ice_row_range *ranges, size_t range_count)
{
    bool all = range_count == 1 && ranges->count == group.count;
    ice_rc rc = all ? ICE_OK : ice_pq_fetch_indexes(ctx, input, columns, count, false);
    if (rc)
        return rc;
    wish_list list = { .input = input };
    for (ice_pq_column *column = columns; column < columns + count; column++) {
        for (size_t i = 0; i < column->leaf_count; i++) {
            ice_pq_leaf *leaf = &column->leaves[i];
            leaf->chunk.read_in_order = !leaf->chunk.offsets;
            if (leaf->chunk.read_in_order) {
                wish_chunk(ctx, &list, &leaf->chunk);
            } else {
                wish_dictionary(ctx, &list, leaf, ranges->first - group.first);
                wish_pages(ctx, &list, &leaf->chunk, group.first, ranges, range_count);
            }
        }
    }
    return announce(ctx, &list);
}
