#include "manifest/layout.h"

#define ENTRY(member) offsetof(ice_entry_record, member)
#define STATS(member) offsetof(ice_column_stats, member)
#define LIST(member) offsetof(ice_list_record, member)
#define SUMMARY(member) offsetof(ice_summary_record, member)

const ice_cell ice_entry_cells[] = {
    { 0, "status", ICE_CELL_INT, ENTRY(status), .versions = "rrr" },
    { 1, "snapshot_id", ICE_CELL_LONG, ENTRY(entry.snapshot_id), .versions = "ooo" },
    { 3, "sequence_number", ICE_CELL_LONG, ENTRY(entry.data_sequence), .versions = "-oo" },
    { 4, "file_sequence_number", ICE_CELL_LONG, ENTRY(entry.file_sequence), .versions = "-oo" },
    { 2, "data_file", ICE_CELL_DATA_FILE, .versions = "rrr" },
    { 0 },
};

const ice_cell ice_data_file_cells[] = {
    { 134, "content", ICE_CELL_INT, ENTRY(content), .versions = "-rr" },
    { 100, "file_path", ICE_CELL_STRING, ENTRY(path), .versions = "rrr" },
    { 101, "file_format", ICE_CELL_STRING, ENTRY(format), .versions = "rrr" },
    { 102, "partition", ICE_CELL_PARTITION, .versions = "rrr" },
    { 103, "record_count", ICE_CELL_LONG, ENTRY(entry.rows), .versions = "rrr" },
    { 104, "file_size_in_bytes", ICE_CELL_LONG, ENTRY(entry.size), .versions = "rrr" },
    { 105, "block_size_in_bytes", ICE_CELL_LONG, ENTRY(block_size), .versions = "r--" },
    { 108, "column_sizes", ICE_CELL_COUNTS, STATS(size), "ooo", .inner_id = 117 },
    { 109, "value_counts", ICE_CELL_COUNTS, STATS(values), "ooo", .inner_id = 119 },
    { 110, "null_value_counts", ICE_CELL_COUNTS, STATS(nulls), "ooo", .inner_id = 121 },
    { 137, "nan_value_counts", ICE_CELL_COUNTS, STATS(nans), "ooo", .inner_id = 138 },
    { 125, "lower_bounds", ICE_CELL_BOUNDS, STATS(lower), "ooo", .inner_id = 126 },
    { 128, "upper_bounds", ICE_CELL_BOUNDS, STATS(upper), "ooo", .inner_id = 129 },
    { 131, "key_metadata", ICE_CELL_BYTES, ENTRY(entry.key_metadata), .versions = "ooo" },
    { 132, "split_offsets", ICE_CELL_SPLITS, .versions = "ooo", .inner_id = 133 },
    { 135, "equality_ids", ICE_CELL_EQUALITY_IDS, .versions = "-oo", .inner_id = 136 },
    { 140, "sort_order_id", ICE_CELL_INT, ENTRY(entry.sort_order_id), .versions = "ooo" },
    { 142, "first_row_id", ICE_CELL_LONG, ENTRY(entry.first_row_id), .versions = "--o" },
    { 143, "referenced_data_file", ICE_CELL_STRING, ENTRY(referenced_data_file), .versions = "-oo" },
    { 144, "content_offset", ICE_CELL_LONG, ENTRY(entry.content_offset), .versions = "--o" },
    { 145, "content_size_in_bytes", ICE_CELL_LONG, ENTRY(entry.content_size), .versions = "--o" },
    { 0 },
};

const ice_cell ice_list_cells[] = {
    { 500, "manifest_path", ICE_CELL_STRING, LIST(path), .versions = "rrr" },
    { 501, "manifest_length", ICE_CELL_LONG, LIST(manifest.length), .versions = "rrr" },
    { 502, "partition_spec_id", ICE_CELL_INT, LIST(spec_id), .versions = "rrr" },
    { 517, "content", ICE_CELL_INT, LIST(content), .versions = "-rr" },
    { 515, "sequence_number", ICE_CELL_LONG, LIST(manifest.sequence_number), .versions = "-rr" },
    { 516, "min_sequence_number", ICE_CELL_LONG, LIST(manifest.min_sequence_number), .versions = "-rr" },
    { 503, "added_snapshot_id", ICE_CELL_LONG, LIST(manifest.added_snapshot_id), .versions = "rrr" },
    { 504, "added_files_count", ICE_CELL_INT, LIST(manifest.added_files), "orr", .old_name = "added_data_files_count" },
    { 505, "existing_files_count", ICE_CELL_INT, LIST(manifest.existing_files), "orr",
      .old_name = "existing_data_files_count" },
    { 506, "deleted_files_count", ICE_CELL_INT, LIST(manifest.deleted_files), "orr",
      .old_name = "deleted_data_files_count" },
    { 512, "added_rows_count", ICE_CELL_LONG, LIST(manifest.added_rows), .versions = "orr" },
    { 513, "existing_rows_count", ICE_CELL_LONG, LIST(manifest.existing_rows), .versions = "orr" },
    { 514, "deleted_rows_count", ICE_CELL_LONG, LIST(manifest.deleted_rows), .versions = "orr" },
    { 507, "partitions", ICE_CELL_SUMMARIES, .versions = "ooo", .inner_id = 508 },
    { 519, "key_metadata", ICE_CELL_BYTES, LIST(manifest.key_metadata), .versions = "ooo" },
    { 520, "first_row_id", ICE_CELL_LONG, LIST(manifest.first_row_id), .versions = "--o" },
    { 0 },
};

const ice_cell ice_summary_cells[] = {
    { 509, "contains_null", ICE_CELL_BOOLEAN, SUMMARY(contains_null), .versions = "rrr" },
    { 518, "contains_nan", ICE_CELL_BOOLEAN, SUMMARY(contains_nan), .versions = "ooo" },
    { 510, "lower_bound", ICE_CELL_BYTES, SUMMARY(lower), .versions = "ooo" },
    { 511, "upper_bound", ICE_CELL_BYTES, SUMMARY(upper), .versions = "ooo" },
    { 0 },
};

void ice_cells_clear(const ice_cell *cells, void *record)
{
    for (const ice_cell *cell = cells; cell->name; cell++) {
        if (cell->shape <= ICE_CELL_LONG)
            *ice_cell_number(cell, record) = ICE_ABSENT;
        else if (cell->shape <= ICE_CELL_BYTES)
            *ice_cell_bytes(cell, record) = ice_slice_of(NULL, 0);
    }
}

void ice_manifest_count(ice_manifest *manifest, const ice_entry *entry)
{
    int64_t *const files[] = { &manifest->existing_files, &manifest->added_files, &manifest->deleted_files };
    int64_t *const rows[] = { &manifest->existing_rows, &manifest->added_rows, &manifest->deleted_rows };
    ++*files[entry->status];
    if (__builtin_add_overflow(*rows[entry->status], ICE_MAX(entry->rows, 0), rows[entry->status]))
        *rows[entry->status] = INT64_MAX;
}

ice_entry_record ice_entry_record_of(const ice_entry *entry)
{
    const char *referenced = entry->referenced_data_file;
    return (ice_entry_record){
        .entry = *entry,
        .status = entry->status,
        .content = entry->content,
        .block_size = ICE_ABSENT,
        .path = ice_slice_text(entry->path),
        .format = ice_slice_text(ice_format_name(entry->format)),
        .referenced_data_file = referenced ? ice_slice_text(referenced) : ice_slice_of(NULL, 0),
    };
}

ice_value ice_cell_value(const ice_cell *cell, const void *record)
{
    ice_value value = { .d = 0 };
    if (cell->shape == ICE_CELL_STRING || cell->shape == ICE_CELL_BYTES || cell->shape == ICE_CELL_BOUNDS) {
        value.s = *ice_cell_bytes(cell, (void *)record);
        value.null = !value.s.ptr;
    } else {
        value.i = *ice_cell_number(cell, (void *)record);
        value.null = value.i == ICE_ABSENT;
    }
    return value;
}
