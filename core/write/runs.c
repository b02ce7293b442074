#include "write/runs.h"

#include "base/alloc.h"
#include "write/pack.h"

/* Measuring a batch visits every column, so it is done only this often. */
enum { ROWS_BETWEEN_MEASURES = 16 };

typedef struct ice_run_block {
    int64_t offset;
    size_t len;
    uint32_t rows, run;
} block;

/* A place in one run. */
typedef struct {
    size_t next, end; /* blocks not yet loaded */
    ice_vector *columns;
    const ice_slice *keys;
    uint32_t row, rows;
    ice_arena arena;
} run_cursor;

typedef struct {
    run_cursor cursors[ICE_MERGE_WIDTH];
    run_cursor *heap[ICE_MERGE_WIDTH]; /* those with rows left, the least key first */
    size_t count;
    ice_rows batch;
    ice_arena scratch;
} merger;

static ice_rc add_block(ice_ctx *ctx, void *argument, const ice_vector *columns, uint32_t count)
{
    ice_runs *runs = argument;
    ice_buf bytes = { 0 };
    for (uint32_t i = 0; i < runs->file->schema->field_count; i++)
        ice_vector_pack(ctx, &columns[i], &bytes);
    block added = { .len = bytes.len, .rows = count, .run = runs->run };
    ice_rc rc = ice_buf_check(ctx, &bytes);
    if (!rc)
        rc = ICE_RESERVE(ctx, runs->blocks, runs->capacity, runs->count + 1);
    if (!rc)
        rc = ice_spill_append(ctx, runs->file->spill, ice_buf_slice(&bytes), &added.offset);
    if (!rc)
        runs->blocks[runs->count++] = added;
    ice_buf_free(&bytes);
    return rc;
}

ice_row_sink ice_runs_start(ice_runs *runs)
{
    runs->run++;
    return (ice_row_sink){ add_block, runs };
}

static ice_rc load_block(ice_ctx *ctx, const ice_runs *runs, run_cursor *cursor)
{
    const ice_type *schema = runs->file->schema;
    const block *next = &runs->blocks[cursor->next++];
    ice_arena_reset(&cursor->arena);
    uint8_t *bytes = ice_arena_alloc(ctx, &cursor->arena, next->len, 1);
    cursor->columns = ice_arena_alloc(ctx, &cursor->arena, schema->field_count, sizeof *cursor->columns);
    ice_rc rc = bytes && cursor->columns ? ice_poll(ctx) : ICE_NOMEM;
    if (!rc)
        rc = ice_spill_read(ctx, runs->file->spill, next->offset, next->len, bytes);
    ice_cursor in = ice_cursor_over(ice_slice_of(bytes, next->len));
    for (uint32_t i = 0; i < schema->field_count && !rc; i++)
        rc = ice_vector_unpack(ctx, &cursor->arena, &schema->fields[i].type, &in, 0, next->rows, &cursor->columns[i]);
    if (!rc && runs->file->keyed)
        cursor->keys = cursor->columns[schema->field_count - 1].s;
    cursor->row = 0;
    cursor->rows = next->rows;
    return rc;
}

static ice_rc concatenate(ice_ctx *ctx, const ice_runs *runs, ice_row_sink sink)
{
    run_cursor cursor = { 0 };
    ice_rc rc = ICE_OK;
    while (cursor.next < runs->count && !rc) {
        rc = load_block(ctx, runs, &cursor);
        if (!rc)
            rc = sink.write(ctx, sink.argument, cursor.columns, cursor.rows);
    }
    ice_arena_free(&cursor.arena);
    return rc;
}

static bool precedes(const run_cursor *a, const run_cursor *b)
{
    int order = ice_slice_compare(a->keys[a->row], b->keys[b->row]);
    return order ? order < 0 : a < b;
}

static void sift_down(merger *merge, size_t parent)
{
    run_cursor **heap = merge->heap, *moving = heap[parent];
    for (size_t child; (child = parent * 2 + 1) < merge->count; parent = child) {
        child += child + 1 < merge->count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], moving))
            break;
        heap[parent] = heap[child];
    }
    heap[parent] = moving;
}

/* Takes as many runs as fit, from block `*next` on. */
static ice_rc open_runs(ice_ctx *ctx, const ice_runs *runs, size_t *next, merger *merge)
{
    while (*next < runs->count && merge->count < ICE_MERGE_WIDTH) {
        run_cursor *cursor = &merge->cursors[merge->count];
        merge->heap[merge->count++] = cursor;
        cursor->next = *next;
        while (*next < runs->count && runs->blocks[*next].run == runs->blocks[cursor->next].run)
            ++*next;
        cursor->end = *next;
        ice_rc rc = load_block(ctx, runs, cursor);
        if (rc)
            return rc;
    }
    for (size_t i = merge->count / 2; i-- > 0;)
        sift_down(merge, i);
    return ICE_OK;
}

static ice_rc move_least_row(ice_ctx *ctx, const ice_runs *runs, merger *merge)
{
    run_cursor *least = merge->heap[0];
    ice_rc rc = ice_rows_add(ctx, &merge->batch, least->columns, &least->row, 1);
    if (!rc && ++least->row == least->rows) {
        if (least->next < least->end)
            rc = load_block(ctx, runs, least);
        else
            merge->heap[0] = merge->heap[--merge->count];
    }
    if (!rc)
        sift_down(merge, 0);
    return rc;
}

static ice_rc flush_batch(ice_ctx *ctx, merger *merge, ice_row_sink sink)
{
    ice_vector *columns;
    ice_arena_reset(&merge->scratch);
    ice_rc rc = ice_rows_view(ctx, &merge->batch, &merge->scratch, &columns);
    if (!rc)
        rc = sink.write(ctx, sink.argument, columns, merge->batch.count);
    ice_rows_truncate(&merge->batch, 0);
    return rc;
}

static ice_rc drain(ice_ctx *ctx, const ice_runs *runs, merger *merge, ice_row_sink sink)
{
    const ice_rows *batch = &merge->batch;
    ice_rc rc = ICE_OK;
    while (merge->count && !rc) {
        rc = move_least_row(ctx, runs, merge);
        bool full = batch->count == ICE_BATCH_ROWS ||
                    (batch->count % ROWS_BETWEEN_MEASURES == 0 && ice_rows_bytes(batch) >= runs->file->block_bytes);
        if (!rc && (full || !merge->count))
            rc = flush_batch(ctx, merge, sink);
    }
    return rc;
}

/* While there are too many runs for one merge, the oldest are merged into a new one at the end. */
static ice_rc merge_runs(ice_ctx *ctx, ice_runs *runs, ice_row_sink sink)
{
    merger merge = { 0 };
    ice_rc rc = ice_rows_init(ctx, runs->file->schema, &merge.batch);
    for (size_t next = 0; next < runs->count && !rc;) {
        rc = open_runs(ctx, runs, &next, &merge);
        if (!rc)
            rc = drain(ctx, runs, &merge, next < runs->count ? ice_runs_start(runs) : sink);
    }
    for (size_t i = 0; i < ICE_MERGE_WIDTH; i++)
        ice_arena_free(&merge.cursors[i].arena);
    ice_rows_free(&merge.batch);
    ice_arena_free(&merge.scratch);
    return rc;
}

ice_rc ice_runs_read(ice_ctx *ctx, ice_runs *runs, ice_row_sink sink)
{
    return runs->file->keyed && runs->run > 1 ? merge_runs(ctx, runs, sink) : concatenate(ctx, runs, sink);
}

void ice_runs_free(ice_runs *runs)
{
    ice_free(runs->blocks);
}
