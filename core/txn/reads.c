#include "txn/reads.h"

#include "base/alloc.h"
#include "scan/plan.h"

/* A join filters once for each outer row. Past this many, one filter that passes everything stands for the rest. */
enum { MOST_READS = 4096 };

struct ice_read {
    ice_filter filter;
    ice_arena arena;
};

ice_rc ice_reads_add(ice_ctx *ctx, ice_reads *reads, const ice_type *schema, const ice_filter *filter)
{
    if (reads->count && !reads->items[reads->count - 1].filter.count)
        return ICE_OK;
    ice_rc rc = ICE_RESERVE(ctx, reads->items, reads->capacity, reads->count + 1);
    if (rc)
        return rc;
    struct ice_read *read = &reads->items[reads->count++];
    *read = (struct ice_read){ 0 };
    for (size_t i = 0; i < filter->count && reads->count < MOST_READS && !rc; i++) {
        const ice_term *term = &filter->terms[i];
        const ice_field *field = ice_type_find(schema, term->field->id);
        if (field && field->type.id == term->field->type.id)
            rc = ice_filter_and(ctx, &read->arena, &read->filter, field, term->ranges, term->range_count, term->nulls);
    }
    return rc;
}

bool ice_reads_match(const ice_reads *reads, const ice_entry *file)
{
    for (size_t i = 0; i < reads->kept; i++)
        if (ice_entry_match(file, &reads->items[i].filter) != ICE_NONE)
            return true;
    return false;
}

void ice_reads_truncate(ice_reads *reads, size_t count)
{
    while (reads->count > count)
        ice_arena_free(&reads->items[--reads->count].arena);
    reads->kept = ICE_MIN(reads->kept, count);
}

void ice_reads_free(ice_reads *reads)
{
    ice_reads_truncate(reads, 0);
    ice_free(reads->items);
}
