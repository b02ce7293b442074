#include "format/puffin.h"
#include "test/unit/support/harness.h"

#include <jansson.h>

static ice_io *io;
static ice_positions sets[2];
static ice_deletion_vector vectors[2];
static ice_buf bytes;

static void write_sample(void)
{
    for (int64_t i = 0; i < 100; i++)
        assert_ok(ice_positions_add(test_ctx, &sets[i % 4 == 0], i * i * i));
    vectors[0] = (ice_deletion_vector){ .data_file = "data/a \"b\".parquet", .positions = &sets[0] };
    vectors[1] = (ice_deletion_vector){ .data_file = "data/é.orc", .positions = &sets[1] };
    int64_t size = 0;
    assert_ok(ice_io_new(test_ctx, test_path("table"), NULL, &io));
    assert_ok(ice_puffin_write(test_ctx, io, test_path("whole"), vectors, 2, &size));
    assert_ok(ice_io_get(test_ctx, io, test_path("whole"), SIZE_MAX, &bytes));
    assert_int_equal(size, bytes.len);
}

static void free_sample(void)
{
    ice_positions_free(&sets[0]);
    ice_positions_free(&sets[1]);
    ice_buf_free(&bytes);
    ice_release(io);
}

static ice_rc count_positions(const char *name, ice_byte_range blob, int64_t *count)
{
    ice_file *file = NULL;
    ice_positions set = { 0 };
    assert_ok(ice_file_open(test_ctx, io, test_path(name), ICE_ABSENT, &file));
    ice_rc rc = ice_deletion_vector_read(test_ctx, file, blob, &set);
    *count = set.count;
    ice_positions_free(&set);
    ice_file_close(file);
    return rc;
}

TEST(the_footer_describes_each_vector)
{
    write_sample();
    uint32_t len = 0;
    const uint8_t *trailer = bytes.ptr + bytes.len - 12;
    memcpy(&len, trailer, sizeof len);
    assert_memory_equal(bytes.ptr, "PFA1", 4);
    assert_memory_equal(trailer - len - 4, "PFA1", 4);
    assert_memory_equal(trailer + 4, "\0\0\0\0PFA1", 8);
    json_t *footer = json_loadb((const char *)trailer - len, len, 0, NULL);
    for (size_t i = 0; i < 2; i++) {
        json_int_t offset = 0, length = 0;
        const char *path = NULL, *cardinality = NULL;
        require(!json_unpack(json_array_get(json_object_get(footer, "blobs"), i), "{sI sI s{ss ss}}", "offset", &offset,
                             "length", &length, "properties", "referenced-data-file", &path, "cardinality",
                             &cardinality));
        assert_string_equal(path, vectors[i].data_file);
        assert_string_equal(cardinality, i ? "25" : "75");
        int64_t count = 0;
        assert_ok(count_positions("whole", (ice_byte_range){ offset, length }, &count));
        assert_int_equal(count, sets[i].count);
    }
    json_decref(footer);
    free_sample();
}

TEST(a_bare_vector_reads_but_no_damaged_one)
{
    write_sample();
    int64_t count = 0, len = vectors[1].blob.len;
    uint8_t *blob = bytes.ptr + vectors[1].blob.offset;
    assert_ok(ice_io_replace(test_ctx, io, test_path("bare"), ice_slice_of(blob, (size_t)len)));
    assert_ok(count_positions("bare", (ice_byte_range){ 0, len }, &count));
    assert_int_equal(count, 25);
    assert_fails(count_positions("bare", (ice_byte_range){ 0, len - 1 }, &count), ICE_CORRUPT, "length");
    assert_fails(count_positions("bare", (ice_byte_range){ 0, 1 << 30 }, &count), ICE_CORRUPT, "bare");
    assert_fails(count_positions("bare", (ice_byte_range){ 0, (1 << 30) + 1 }, &count), ICE_LIMIT,
                 "limit is 1073741824");
    assert_fails(count_positions("bare", (ice_byte_range){ ICE_ABSENT, len }, &count), ICE_CORRUPT, "offset");
    for (int64_t at = 0; at < len; at++) {
        blob[at] ^= 1;
        assert_ok(ice_io_replace(test_ctx, io, test_path("bare"), ice_slice_of(blob, (size_t)len)));
        assert_fails(count_positions("bare", (ice_byte_range){ 0, len }, &count), ICE_CORRUPT, "deletion vector");
        blob[at] ^= 1;
    }
    free_sample();
}

RUN_TESTS(CASE(the_footer_describes_each_vector), CASE(a_bare_vector_reads_but_no_damaged_one))
