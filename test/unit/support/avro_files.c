#include "test/unit/support/avro_files.h"

#include "base/ascii.h"
#include "catalog/table.h"
#include "io/path.h"

#include <avro.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_BYTES = 1 << 26, CUTS = 500, FLIPS = 600 };

static ice_slice keep_bytes(ice_buf *bytes)
{
    assert_ok(ice_buf_check(test_ctx, bytes));
    ice_slice copy = ice_slice_of(ice_arena_slice_dup(test_ctx, test_arena, ice_buf_slice(bytes)), bytes->len);
    ice_buf_free(bytes);
    require(copy.ptr);
    return copy;
}

const char *avro_test_keep(ice_buf *text)
{
    return (const char *)keep_bytes(text).ptr;
}

ice_slice avro_test_load(const char *path)
{
    ice_io *io = NULL;
    ice_buf bytes = { 0 };
    assert_ok(ice_io_new(test_ctx, path, NULL, &io));
    assert_ok(ice_io_get(test_ctx, io, path, MOST_BYTES, &bytes));
    ice_release(io);
    return keep_bytes(&bytes);
}

const char *avro_test_json(const char *text)
{
    ice_buf json = { 0 };
    for (; *text; text++)
        ice_buf_byte(test_ctx, &json, *text == '\'' ? '"' : (uint8_t)*text);
    return avro_test_keep(&json);
}

void avro_test_store(const char *path, ice_slice bytes)
{
    (void)remove(path);
    FILE *file = fopen(path, "wb");
    require(file && fwrite(bytes.ptr, 1, bytes.len, file) == bytes.len && !fclose(file));
}

static void put_sized(ice_buf *out, ice_slice bytes)
{
    ice_buf_zigzag(test_ctx, out, (int64_t)bytes.len);
    ice_buf_add(test_ctx, out, bytes.ptr, bytes.len);
}

static ice_slice encode_words(const char *words)
{
    ice_buf out = { 0 };
    for (size_t len; (len = strcspn(words += strspn(words, " "), " ")); words += len) {
        if (*words == '$')
            put_sized(&out, ice_slice_of(words + 1, len - 1));
        else if (*words != '#')
            ice_buf_zigzag(test_ctx, &out, strtoll(words, NULL, 10));
        for (size_t i = 1; *words == '#' && i < len; i += 2)
            ice_buf_byte(test_ctx, &out, (uint8_t)(ice_hex_value(words[i]) * 16 + ice_hex_value(words[i + 1])));
    }
    return keep_bytes(&out);
}

void avro_test_container(const char *path, const char *schema, int64_t count, const char *records)
{
    static const char sync[] = "0123456789abcdef";
    ice_buf file = { 0 };
    ice_buf_text(test_ctx, &file, "Obj\x01\x02");
    put_sized(&file, ice_slice_text("avro.schema"));
    put_sized(&file, ice_slice_text(avro_test_json(schema)));
    ice_buf_byte(test_ctx, &file, 0);
    ice_buf_text(test_ctx, &file, sync);
    ice_buf_zigzag(test_ctx, &file, count);
    put_sized(&file, encode_words(records));
    ice_buf_text(test_ctx, &file, sync);
    avro_test_store(path, keep_bytes(&file));
}

const char *avro_test_reference(const char *path)
{
    avro_file_reader_t file = NULL;
    avro_value_t value;
    ice_buf lines = { 0 };
    require(!avro_file_reader(path, &file));
    avro_schema_t schema = avro_file_reader_get_writer_schema(file);
    avro_value_iface_t *interface = avro_generic_class_from_schema(schema);
    require(interface && !avro_generic_value_new(interface, &value));
    while (!avro_file_reader_read_value(file, &value)) {
        char *json = NULL;
        const char *text = avro_value_to_json(&value, 1, &json) ? "NaN" : json;
        for (const char *at = text; *at; at++)
            ice_buf_add(test_ctx, &lines, at, *at != ' ');
        ice_buf_byte(test_ctx, &lines, '\n');
        free(json);
    }
    avro_value_decref(&value);
    avro_value_iface_decref(interface);
    avro_schema_decref(schema);
    avro_file_reader_close(file);
    return avro_test_keep(&lines);
}

const ice_state *avro_test_table(const char *location)
{
    char *absolute = NULL;
    ice_table *table = NULL;
    const ice_state *state = NULL;
    assert_ok(ice_path_absolute(test_ctx, test_arena, NULL, location, &absolute));
    assert_ok(ice_table_at(test_ctx, absolute, &table));
    assert_ok(ice_table_load(test_ctx, table, &state));
    assert_ok(ice_arena_hold(test_ctx, test_arena, state));
    ice_release(state);
    ice_table_free(table);
    return state;
}

void avro_test_damage(const char *path, ice_rc (*read)(void *argument), void *argument)
{
    ice_slice whole = avro_test_load(path);
    uint8_t *bytes = (uint8_t *)whole.ptr;
    assert_ok(read(argument));
    test_ctx->env->settings.cache = 0;
    ice_cache_trim(test_ctx);
    for (size_t cut = 1; cut <= whole.len; cut += cut < CUTS / 2 ? 1 : 1 + whole.len / (CUTS / 2)) {
        avro_test_store(path, ice_slice_of(bytes, whole.len - cut));
        assert_fails(read(argument), ICE_CORRUPT, path);
    }
    for (int round = 0; round < FLIPS; round++) {
        /* Most rounds aim at the records, which a long header would otherwise crowd out. */
        size_t span = ICE_MAX(round % 3 ? whole.len / 8 : whole.len, 1), at = whole.len - 1 - test_random() % span;
        uint8_t was = bytes[at];
        bytes[at] = (uint8_t)(round % 2 ? test_random() : was ^ 1u << test_random() % 8);
        avro_test_store(path, whole);
        ice_rc rc = read(argument);
        assert_true(!rc || strstr(test_ctx->message, ".avro"));
        bytes[at] = was;
    }
    avro_test_store(path, whole);
}

static bool count_down(void *state, ice_fault_point point)
{
    return point != ICE_FAULT_CANCEL && --*(int64_t *)state == 0;
}

void avro_test_faults(ice_rc (*run)(void *argument), void *argument)
{
    static int64_t left;
    ice_hooks *hooks = &test_ctx->env->hooks;
    test_ctx->env->settings.cache = 0;
    ice_cache_trim(test_ctx);
    hooks->fault_state = &left;
    left = 0;
    for (int64_t step = 1; left <= 0; step++) {
        left = step;
        hooks->fault = count_down;
        ice_rc rc = run(argument);
        hooks->fault = NULL;
        if (rc != ICE_NOMEM && rc != ICE_IO)
            assert_ok(rc);
    }
}
