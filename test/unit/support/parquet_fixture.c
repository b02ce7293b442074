#include "test/unit/support/parquet_fixture.h"

#include "column/json.h"
#include "test/unit/support/harness.h"

#include <math.h>
#include <stdlib.h>

static void *allocate(size_t count, size_t size)
{
    void *memory = ice_arena_calloc(test_ctx, test_arena, count, size);
    require(memory);
    return memory;
}

static ice_io *open_io(void)
{
    ice_io *io;
    assert_ok(ice_io_new(test_ctx, ".", NULL, &io));
    return io;
}

ice_slice parquet_load(const char *path)
{
    ice_io *io = open_io();
    ice_buf bytes = { 0 };
    assert_ok(ice_io_get(test_ctx, io, path, SIZE_MAX / 2, &bytes));
    ice_slice copy = ice_slice_of(ice_arena_slice_dup(test_ctx, test_arena, ice_buf_slice(&bytes)), bytes.len);
    require(copy.ptr);
    ice_buf_free(&bytes);
    ice_release(io);
    return copy;
}

static const char *next_cell(const char **text)
{
    size_t len = strcspn(*text, "\t\n");
    const char *cell = ice_arena_slice_dup(test_ctx, test_arena, ice_slice_of(*text, len));
    require(cell && (*text)[len]);
    *text += len + 1;
    return cell;
}

static void parse_field(const char **text, ice_field *field, ice_name_mapping *mapping)
{
    uint32_t count = (uint32_t)strtol(next_cell(text), NULL, 10);
    field->id = (int32_t)strtol(next_cell(text), NULL, 10);
    field->name = next_cell(text);
    const char *type = next_cell(text);
    *mapping = (ice_name_mapping){ field->id, &field->name, 1, allocate(count, sizeof *mapping), count };
    if (!count) {
        assert_ok(ice_type_parse(test_ctx, test_arena, type, &field->type));
        return;
    }
    field->type.id = *type == 's' ? ICE_STRUCT : *type == 'l' ? ICE_LIST : ICE_MAP;
    field->type.field_count = count;
    field->type.fields = allocate(count, sizeof *field);
    for (uint32_t i = 0; i < count; i++)
        parse_field(text, &field->type.fields[i], &mapping->fields[i]);
}

parquet_fixture parquet_fixture_parse(const char *text)
{
    ice_field *root = allocate(1, sizeof *root);
    ice_name_mapping *mapping = allocate(1, sizeof *mapping);
    parse_field(&text, root, mapping);
    const ice_field **columns = allocate(root->type.field_count, sizeof *columns);
    for (uint32_t i = 0; i < root->type.field_count; i++)
        columns[i] = &root->type.fields[i];
    ice_read_spec spec = {
        .columns = columns, .column_count = root->type.field_count, .mapping = mapping, .rows = ICE_ABSENT
    };
    return (parquet_fixture){ spec, text + (*text == '\n') };
}

ice_rc parquet_open(const char *path, const ice_read_spec *spec, ice_reader **out)
{
    ice_io *io;
    ice_rc rc = ice_io_new(test_ctx, ".", NULL, &io);
    if (rc)
        return rc;
    rc = ice_reader_open(test_ctx, io, path, ICE_ABSENT, ICE_PARQUET, spec, out);
    ice_release(io);
    return rc;
}

typedef struct {
    uint32_t column_count;
    ice_buf *out;
} printer;

static ice_rc print_rows(ice_ctx *ctx, void *argument, const ice_vector *columns, uint32_t count)
{
    const printer *p = argument;
    ice_rc rc = ICE_OK;
    for (uint32_t row = 0; row < count && !rc; row++) {
        for (uint32_t i = 0; i < p->column_count && !rc; i++) {
            require(columns[i].count == count);
            rc = ice_vector_json(ctx, &columns[i], row, p->out);
            ice_buf_byte(ctx, p->out, i + 1 < p->column_count ? '\t' : '\n');
        }
    }
    return rc;
}

ice_rc parquet_read_rows(ice_reader *reader, ice_buf *out)
{
    ice_rc rc = ice_reader_for_each(test_ctx, reader, print_rows, &(printer){ reader->spec->column_count, out });
    return rc ? rc : ice_buf_check(test_ctx, out);
}

/* From nearly all of `count` rows to a few, and at least one. */
static ice_selection random_selection(uint32_t count, uint32_t *rows)
{
    uint32_t one_in = 1U << test_random() % 6, chosen = 0;
    if (one_in == 1)
        return (ice_selection){ NULL, count };
    for (uint32_t row = 0; row < count; row++)
        if (test_random() % one_in == 0 || (!chosen && row == count - 1))
            rows[chosen++] = row;
    return (ice_selection){ rows, chosen };
}

static void check_column(ice_reader *reader, uint32_t column, uint32_t count, const char *const *cells)
{
    uint32_t rows[ICE_BATCH_ROWS];
    ice_selection selection = random_selection(count, rows);
    ice_arena arena = { 0 };
    ice_buf json = { 0 };
    ice_vector vector;
    assert_ok(ice_reader_read(test_ctx, reader, column, selection, &arena, &vector));
    assert_int_equal(vector.count, selection.count);
    for (uint32_t i = 0; i < selection.count; i++) {
        ice_buf_clear(&json);
        assert_ok(ice_vector_json(test_ctx, &vector, i, &json));
        assert_string_equal((char *)json.ptr, cells[ice_selected(selection, i) * reader->spec->column_count + column]);
    }
    ice_buf_free(&json);
    ice_arena_free(&arena);
}

void parquet_check_seeking(ice_reader *reader, const char *rows, unsigned rounds)
{
    if (!reader->group_count)
        return;
    ice_row_range last = reader->groups[reader->group_count - 1];
    size_t columns = reader->spec->column_count, cell_count = (size_t)(last.first + last.count) * columns;
    const char **cells = allocate(cell_count, sizeof *cells);
    for (size_t i = 0; i < cell_count; i++)
        cells[i] = next_cell(&rows);
    while (rounds--) {
        size_t group = test_random() % reader->group_count;
        uint64_t size = (uint64_t)reader->groups[group].count, skipped = test_random() % size;
        uint32_t count = (uint32_t)(test_random() % ICE_MIN(size - skipped, ICE_BATCH_ROWS)) + 1;
        int64_t first = reader->groups[group].first + (int64_t)skipped;
        assert_ok(ice_reader_window(test_ctx, reader, group, first, &count));
        for (uint32_t column = 0; column < columns; column++)
            if (test_random() % 4)
                check_column(reader, column, count, cells + (size_t)first * columns);
    }
}

static bool is_nan(ice_storage storage, const ice_value *value)
{
    return storage == ICE_F64 && isnan(value->f);
}

static bool admits(const ice_zone *zone, ice_storage storage, const ice_value *value)
{
    if (value->null || is_nan(storage, value))
        return value->null ? zone->may_have_null : zone->may_have_nan;
    return zone->may_have_value && (zone->min.null || ice_value_compare(storage, &zone->min, value) <= 0) &&
           (zone->max.null || ice_value_compare(storage, &zone->max, value) >= 0);
}

static void check_group(ice_reader *reader, size_t group, uint32_t column)
{
    ice_storage storage = ice_storage_of(&reader->spec->columns[column]->type);
    ice_arena arena = { 0 };
    ice_zone zone;
    const ice_page_zone *pages;
    size_t page_count, page = 0;
    ice_vector dictionary, vector;
    assert_ok(ice_reader_zone(test_ctx, reader, group, column, &arena, &zone));
    assert_ok(ice_reader_page_zones(test_ctx, reader, group, column, &arena, &pages, &page_count));
    assert_ok(ice_reader_dictionary(test_ctx, reader, group, column, &arena, &dictionary));
    ice_row_range rows = reader->groups[group];
    for (int64_t row = rows.first; row < rows.first + rows.count; row++) {
        assert_ok(ice_reader_window(test_ctx, reader, group, row, &(uint32_t){ 1 }));
        assert_ok(ice_reader_read(test_ctx, reader, column, (ice_selection){ NULL, 1 }, &arena, &vector));
        ice_value value = ice_vector_get(&vector, 0);
        require(admits(&zone, storage, &value));
        page += page_count && row == pages[page].rows.first + pages[page].rows.count;
        require(!page_count || (page < page_count && admits(&pages[page].zone, storage, &value)));
        bool found;
        assert_ok(ice_reader_may_contain(test_ctx, reader, group, column, &value, 1, &found));
        require(found);
        require(!dictionary.type || value.null || vector.dictionary_id == dictionary.dictionary_id);
    }
    ice_arena_free(&arena);
}

void parquet_check_pruning(ice_reader *reader)
{
    for (uint32_t column = 0; column < reader->spec->column_count; column++)
        for (size_t group = 0; group < reader->group_count; group++)
            if (ice_types[reader->spec->columns[column]->type.id].ordered)
                check_group(reader, group, column);
}
