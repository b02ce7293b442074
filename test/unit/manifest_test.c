/* Manifests and their lists: round trips in each format version, inheritance, other writers' layouts, and damage. */
#include "manifest/read.h"
#include "manifest/write.h"
#include "test/unit/support/avro_files.h"

#include <math.h>
#include <stdio.h>

enum { SNAPSHOT_ID = 77, SEQUENCE = 9, FIRST_ROW_ID = 1000, FILES = 4 };
enum { PLAIN_SPEC, MIXED_SPEC, DAY_SPEC, STRANGE_SPEC };

static const ice_manifest_projection everything = { .everything = true };

static const ice_state *table_of(int version)
{
    const char *path = test_path(ice_arena_format(test_ctx, test_arena, "v%d.metadata.json", version));
    const char *text = ice_arena_format(
        test_ctx, test_arena,
        "{'format-version':%d,'table-uuid':'00112233-4455-6677-8899-aabbccddeeff','location':'/nowhere',"
        "'last-sequence-number':0,'last-updated-ms':1,'last-column-id':4,'next-row-id':0,'current-schema-id':0,"
        "'schemas':[{'type':'struct','schema-id':0,'fields':[{'id':1,'name':'n','required':false,'type':'long'},"
        "{'id':2,'name':'d','required':false,'type':'double'},{'id':3,'name':'s','required':false,'type':'string'},"
        "{'id':4,'name':'t','required':false,'type':'timestamp'}]}],'default-spec-id':0,'last-partition-id':1004,"
        "'partition-specs':[{'spec-id':0,'fields':[]},"
        "{'spec-id':1,'fields':[{'source-id':2,'field-id':1000,'name':'d','transform':'identity'},"
        "{'source-id':3,'field-id':1001,'name':'1 é','transform':'truncate[4]'}]},"
        "{'spec-id':2,'fields':[{'source-id':4,'field-id':1002,'name':'day','transform':'day'},"
        "{'source-id':1,'field-id':1003,'name':'n','transform':'identity'}]},"
        "{'spec-id':3,'fields':[{'source-id':1,'field-id':1004,'name':'z','transform':'zorder'}]}],"
        "'default-sort-order-id':0,'sort-orders':[{'order-id':0,'fields':[]}],"
        "'properties':{'write.manifest.compression-codec':'%s'}}",
        version, version == 2 ? "uncompressed" : "gzip");
    avro_test_store(path, ice_slice_text(avro_test_json(text)));
    return avro_test_table(path);
}

/* A snapshot with one manifest, as written and as read back. */
typedef struct {
    const ice_state *state;
    const char *path;
    ice_snapshot snapshot;
    ice_manifest manifest;
    ice_manifest_projection projection;
    ice_entry entries[FILES + 1];
    size_t count;
} sample;

static sample sample_of(int version)
{
    return (sample){
        .state = table_of(version),
        .path = test_path("manifest.avro"),
        .snapshot = { .id = SNAPSHOT_ID,
                      .sequence_number = version > 1 ? SEQUENCE : 0,
                      .parent_id = ICE_ABSENT,
                      .first_row_id = FIRST_ROW_ID,
                      .manifest_list = test_path("list.avro") },
        .projection = everything,
    };
}

static ice_entry entry_of(const sample *s, int index)
{
    static const ice_value partitions[FILES][2] = {
        { { .f = 0.0 }, { .s = { (const uint8_t *)"pear", 4 } } },
        { { .f = NAN }, { .s = { (const uint8_t *)"", 0 } } },
        { { .f = -0.0 }, { .null = true } },
        { { .f = 0.0 }, { .s = { (const uint8_t *)"fig", 3 } } },
    };
    static const ice_column_stats stats[] = {
        { 1, 11, 10, 0, ICE_ABSENT, { (const uint8_t *)"lower...", 8 }, { 0 } },
        { 3, 12, ICE_ABSENT, 2, ICE_ABSENT, { (const uint8_t *)"", 0 }, { (const uint8_t *)"z", 1 } },
    };
    static const int64_t splits[] = { 4, INT64_C(1) << 40 };
    static const ice_entry_status statuses[FILES] = { ICE_ADDED, ICE_DELETED, ICE_EXISTING, ICE_ADDED };
    ice_entry entry = ice_entry_blank();
    entry.status = statuses[index];
    entry.path = "s3://bucket/data/a%3Ab.orc";
    entry.format = ICE_ORC;
    entry.spec = ice_meta_spec(s->state->meta, MIXED_SPEC);
    entry.partition = partitions[index];
    entry.rows = entry.size = 10 + index;
    entry.stats = stats;
    entry.stat_count = index ? 0 : ICE_COUNT(stats);
    entry.split_offsets = splits;
    entry.split_count = index ? 0 : ICE_COUNT(splits);
    if (entry.status != ICE_ADDED)
        entry.snapshot_id = entry.data_sequence = entry.file_sequence = index;
    return entry;
}

static ice_rc write_entries(sample *s, const ice_entry *entries, size_t count)
{
    ice_manifest_writer *writer = NULL;
    (void)remove(s->path);
    (void)remove(s->snapshot.manifest_list);
    ice_rc rc = ice_manifest_create(test_ctx, s->state, s->path, entries->spec, entries->content != ICE_DATA,
                                    SNAPSHOT_ID, &writer);
    for (size_t i = 0; !rc && i < count; i++)
        rc = ice_manifest_add(test_ctx, writer, &entries[i]);
    if (!rc)
        rc = ice_manifest_finish(test_ctx, writer, test_arena, &s->manifest);
    ice_manifest_writer_close(test_ctx, writer);
    return rc ? rc : ice_manifest_list_write(test_ctx, s->state, &s->snapshot, &s->manifest, 1);
}

static ice_rc write_sample(void *argument)
{
    ice_entry entries[FILES];
    for (int i = 0; i < FILES; i++)
        entries[i] = entry_of(argument, i);
    return write_entries(argument, entries, FILES);
}

static ice_rc keep_entry(ice_ctx *ctx, void *argument, const ice_entry *entry)
{
    sample *s = argument;
    return s->count > FILES ? ICE_OK : ice_entry_copy(ctx, test_arena, entry, &s->entries[s->count++]);
}

static ice_rc read_manifest(void *argument)
{
    sample *s = argument;
    s->count = 0;
    return ice_manifest_for_each(test_ctx, s->state, &s->manifest, &s->projection, keep_entry, s);
}

static ice_rc read_list(void *argument)
{
    sample *s = argument;
    const ice_manifest_list *list = NULL;
    ice_rc rc = ice_manifest_list_load(test_ctx, s->state, &s->snapshot, &list);
    if (!rc)
        rc = ice_arena_hold(test_ctx, test_arena, list);
    if (!rc && list->count)
        s->manifest = list->manifests[0];
    ice_release(list);
    return rc;
}

static sample round_trip(int version)
{
    sample s = sample_of(version);
    assert_ok(write_sample(&s));
    assert_ok(read_list(&s));
    assert_ok(read_manifest(&s));
    assert_int_equal(s.count, FILES);
    return s;
}

static void expect_bytes(ice_slice bytes, const char *wanted, size_t len)
{
    assert_true(bytes.ptr && ice_slice_equal(bytes, ice_slice_of(wanted, len)));
}

static void expect_partition(const ice_entry *entry, const char *json)
{
    ice_buf text = { 0 };
    assert_ok(ice_entry_partition_json(test_ctx, entry, &text));
    assert_string_equal(avro_test_keep(&text), avro_test_json(json));
}

static void expect_reference(const char *path, const char *json)
{
    const char *records = avro_test_reference(path);
    if (!strstr(records, avro_test_json(json)))
        fail_msg("%s is not in %s", json, records);
}

TEST(entries_survive_each_version)
{
    for (int version = 1; version <= 3; version++) {
        sample s = round_trip(version);
        const ice_entry *first = &s.entries[0];
        assert_string_equal(first->path, "s3://bucket/data/a%3Ab.orc");
        assert_true(first->format == ICE_ORC && first->rows == 10 && first->sort_order_id == ICE_ABSENT);
        assert_true(first->split_count == 2 && first->split_offsets[1] == INT64_C(1) << 40);
        const ice_column_stats *stats = ice_entry_stats(first, 3);
        require(stats && !ice_entry_stats(first, 2) && !ice_entry_stats(first, 1)->upper.ptr);
        assert_true(stats->size == 12 && stats->values == ICE_ABSENT && stats->nulls == 2);
        expect_bytes(stats->lower, "", 0);
        assert_true(!s.entries[1].stat_count && !s.entries[1].split_count);
        expect_partition(first, "{'d':0.0,'1 é':'pear'}");
        expect_partition(&s.entries[2], "{'d':-0.0,'1 é':null}");
        expect_reference(s.path, "'partition':{'d':{'double':0.0},'_1_x20_xE9':{'string':'fig'}},'record_count':13");
        expect_reference(s.path, "'null_value_counts':{'array':[{'key':1,'value':0},{'key':3,'value':2}]}");
        expect_reference(s.snapshot.manifest_list, "'added_snapshot_id':77,'added_files_count':");
    }
}

TEST(ids_and_sequence_numbers_are_inherited)
{
    for (int version = 1; version <= 3; version++) {
        sample s = round_trip(version);
        const ice_entry *added = &s.entries[3], *existing = &s.entries[2];
        assert_true(added->snapshot_id == SNAPSHOT_ID && existing->snapshot_id == 2);
        assert_int_equal(added->data_sequence, version > 1 ? SEQUENCE : 0);
        assert_int_equal(added->file_sequence, version > 1 ? SEQUENCE : 0);
        assert_int_equal(existing->data_sequence, version > 1 ? 2 : 0);
        assert_int_equal(s.manifest.min_sequence_number, version > 1 ? 2 : 0);
        assert_int_equal(s.entries[1].first_row_id, ICE_ABSENT);
        assert_int_equal(added->first_row_id, version == 3 ? FIRST_ROW_ID + 10 + 12 : ICE_ABSENT);
        assert_int_equal(s.snapshot.added_rows, version == 3 ? 10 + 12 + 13 : 0);
    }
}

TEST(summaries_keep_nan_and_null_out_of_their_bounds)
{
    ice_manifest manifest = round_trip(2).manifest;
    assert_true(manifest.added_files == 2 && manifest.existing_rows == 12 && manifest.deleted_rows == 11);
    assert_int_equal(manifest.length, avro_test_load(manifest.path).len);
    require(manifest.summary_count == 2);
    const ice_field_summary *real = &manifest.summaries[0], *text = &manifest.summaries[1];
    assert_true(real->contains_nan == ICE_YES && real->contains_null == ICE_NO);
    expect_bytes(real->lower, "\0\0\0\0\0\0\0\x80", 8);
    expect_bytes(real->upper, "\0\0\0\0\0\0\0\0", 8);
    assert_true(text->contains_nan == ICE_NO && text->contains_null == ICE_YES);
    expect_bytes(text->lower, "", 0);
    expect_bytes(text->upper, "pear", 4);
}

TEST(a_projection_skips_the_rest)
{
    sample s = round_trip(2);
    s.projection = (ice_manifest_projection){ .stat_ids = (const int32_t[]){ 2, 3 }, .stat_count = 2 };
    assert_ok(read_manifest(&s));
    require(s.entries->stat_count == 1 && !s.entries->split_count);
    assert_true(s.entries->stats->field_id == 3 && s.entries->stats->nulls == 2 && s.entries->stats->size < 0);
    s.projection.stat_count = 0;
    assert_ok(read_manifest(&s));
    assert_int_equal(s.entries->stat_count, 0);
}

TEST(delete_files_keep_their_fields)
{
    sample s = sample_of(3);
    ice_entry entries[] = { entry_of(&s, 0), entry_of(&s, 3) };
    entries[0].content = ICE_POSITION_DELETES;
    entries[0].format = ICE_PUFFIN;
    entries[0].referenced_data_file = "data.parquet";
    entries[0].content_offset = 4;
    entries[0].content_size = 40;
    entries[1].content = ICE_EQUALITY_DELETES;
    entries[1].equality_ids = (const int32_t[]){ 3, 1 };
    entries[1].equality_count = 2;
    assert_ok(write_entries(&s, entries, 2));
    assert_ok(read_list(&s));
    assert_ok(read_manifest(&s));
    assert_true(s.manifest.holds_deletes && s.manifest.first_row_id == ICE_ABSENT && !s.snapshot.added_rows);
    assert_string_equal(s.entries[0].referenced_data_file, "data.parquet");
    assert_true(s.entries[0].content_offset == 4 && s.entries[0].content_size == 40);
    assert_true(!s.entries[1].referenced_data_file && s.entries[1].equality_count == 2);
    assert_int_equal(s.entries[1].equality_ids[1], 1);

    s.state = table_of(2);
    assert_fails(write_entries(&s, entries, 2), ICE_INVALID, "deletion vectors need format version 3");
    assert_null(fopen(s.path, "rb"));
    s.state = table_of(1);
    assert_fails(write_entries(&s, entries, 2), ICE_INVALID, "no delete files");
}

TEST(encrypted_files_are_refused)
{
    sample s = sample_of(2);
    ice_entry entry = entry_of(&s, 0);
    entry.key_metadata = ice_slice_text("key");
    assert_ok(write_entries(&s, &entry, 1));
    assert_fails(read_manifest(&s), ICE_UNSUPPORTED, "b.orc is encrypted");
    s.manifest.key_metadata = entry.key_metadata;
    assert_fails(read_manifest(&s), ICE_UNSUPPORTED, "manifest is encrypted");
}

TEST(a_snapshot_without_a_list_is_described_and_can_be_carried_on)
{
    sample s = round_trip(1);
    ice_snapshot next = s.snapshot;
    s.snapshot = (ice_snapshot){ .id = SNAPSHOT_ID, .manifests = &s.path, .manifest_count = 1 };
    assert_ok(read_list(&s));
    assert_true(s.manifest.spec_id == MIXED_SPEC && s.manifest.added_files == ICE_ABSENT && !s.manifest.summaries);

    s.snapshot = next;
    s.snapshot.id++;
    s.snapshot.manifest_list = test_path("next.avro");
    s.state = table_of(2);
    assert_ok(ice_manifest_list_write(test_ctx, s.state, &s.snapshot, &s.manifest, 1));
    assert_ok(read_list(&s));
    assert_true(s.manifest.added_snapshot_id == SNAPSHOT_ID && s.manifest.added_rows == 23);
}

/* No field ids, fields in another order, and everything nullable. */
static ice_rc read_odd_manifest(sample *s, int32_t spec_id, const char *partition, int64_t count, const char *records)
{
    const char *schema = ice_arena_format(
        test_ctx, test_arena,
        "{'type':'record','name':'e','fields':[{'name':'data_file','type':['null',{'type':'record','name':'f','fields':"
        "["
        "{'name':'partition','type':{'type':'record','name':'p','fields':[%s]}},{'name':'file_format','type':'string'},"
        "{'name':'file_path','type':['string','null']},{'name':'value_counts','type':{'type':'array','items':['null',"
        "{'type':'record','name':'kv','fields':[{'name':'value','type':['null','long']},{'name':'key','type':'long'}]}]"
        "}}]}]},{'name':'status','type':'long'}]}",
        partition);
    avro_test_container(s->path, schema, count, records);
    s->manifest =
        (ice_manifest){ .path = s->path, .spec_id = spec_id, .sequence_number = 5, .first_row_id = ICE_ABSENT };
    return read_manifest(s);
}

TEST(other_layouts_are_read)
{
    sample s = sample_of(2);
    assert_ok(read_odd_manifest(&s, PLAIN_SPEC, "", 1, "1 $parquet 0 $p  4 1 1 30 3 0 1 0 2 1 1 10 1 0  0"));
    assert_true(s.entries->rows == ICE_ABSENT && s.entries->data_sequence == 0 && s.entries->stat_count == 2);
    assert_true(s.entries->stats[0].values == 10 && s.entries->stats[1].values == 30);

    const char *by_position = "{'name':'a','type':'int'},{'name':'b','type':'int'}";
    assert_ok(read_odd_manifest(&s, DAY_SPEC, by_position, 1, "1 -1 7 $ORC 0 $p 0 1"));
    expect_partition(s.entries, "{'day':'1969-12-31','n':7}");
    const char *by_id = "{'name':'a','field-id':1003,'type':'int'},"
                        "{'name':'b','field-id':1002,'type':{'type':'int','logicalType':'date'}}";
    assert_ok(read_odd_manifest(&s, DAY_SPEC, by_id, 1, "1 -1 7 $ORC 0 $p 0 1"));
    expect_partition(s.entries, "{'day':'1970-01-08','n':-1}");

    assert_fails(read_odd_manifest(&s, DAY_SPEC, "", 0, ""), ICE_CORRUPT, "partition field day is missing");
    assert_fails(read_odd_manifest(&s, 9, "", 0, ""), ICE_CORRUPT, "no partition spec 9");
    assert_fails(read_odd_manifest(&s, PLAIN_SPEC, "", 1, "1 $ORC 1 0 1"), ICE_CORRUPT, "no valid file_path");
    assert_fails(read_odd_manifest(&s, PLAIN_SPEC, "", 1, "1 $ORC 0 $p 0 3"), ICE_CORRUPT, "no valid status");
    assert_fails(read_odd_manifest(&s, PLAIN_SPEC, "", 0, "1 $ORC 0 $p 0 1"), ICE_CORRUPT, "bytes but no records");
}

TEST(partitions_of_an_unknown_transform_stay_apart)
{
    sample s = sample_of(2);
    assert_ok(read_odd_manifest(&s, STRANGE_SPEC, "{'name':'z','type':'string'}", 3,
                                "1 $a $ORC 0 $p 0 1  1 $b $ORC 0 $p 0 1  1 $a $ORC 0 $p 0 1"));
    ice_buf keys[3] = { 0 };
    for (size_t i = 0; i < ICE_COUNT(keys); i++)
        ice_entry_partition_key(test_ctx, &s.entries[i], &keys[i]);
    assert_false(ice_slice_equal(ice_buf_slice(&keys[0]), ice_buf_slice(&keys[1])));
    assert_true(ice_slice_equal(ice_buf_slice(&keys[0]), ice_buf_slice(&keys[2])));
    for (size_t i = 0; i < ICE_COUNT(keys); i++)
        ice_buf_free(&keys[i]);
    assert_fails(write_entries(&s, s.entries, 1), ICE_UNSUPPORTED, "partition field z cannot be written");
}

TEST(a_file_cut_between_blocks_is_noticed)
{
    sample s = round_trip(2);
    s.manifest.added_files++;
    assert_fails(read_manifest(&s), ICE_CORRUPT, "has 4 of its 5 entries");

    test_ctx->env->settings.cache = 0;
    ice_cache_trim(test_ctx);
    json_t *summary = json_pack("{ss}", "total-data-files", "4");
    s.snapshot.summary = summary;
    s.snapshot.operation = "append";
    assert_fails(read_list(&s), ICE_CORRUPT, "lacks 1 of its snapshot's files");
    s.snapshot.operation = "delete"; /* the summary may be what is wrong */
    assert_ok(read_list(&s));
    json_decref(summary);
}

static ice_rc read_list_with(sample *s, const char *total, const char *manifests_kept)
{
    json_t *summary = json_pack("{ss ss ss*}", "total-delete-files", total, "manifests-created", "1", "manifests-kept",
                                manifests_kept);
    s->snapshot.summary = summary;
    ice_rc rc = read_list(s);
    json_decref(summary);
    return rc;
}

/* Delete manifests come last, so they are the first to go. */
TEST(a_list_that_lost_its_deletes_is_noticed)
{
    enum { MANIFESTS = 3000, SYNC_BYTES = 16 };
    sample s = round_trip(2);
    test_ctx->env->settings.cache = 0;
    ice_cache_trim(test_ctx);
    s.snapshot.operation = "overwrite";
    assert_fails(read_list_with(&s, "1", "1"), ICE_CORRUPT, "lacks 1 of its snapshot's files");
    assert_ok(read_list_with(&s, "1", "0"));
    assert_ok(read_list_with(&s, "1", NULL));

    static ice_manifest many[MANIFESTS];
    for (size_t i = 0; i < MANIFESTS; i++)
        many[i] = s.manifest;
    many[MANIFESTS - 1].holds_deletes = true;
    require(remove(s.snapshot.manifest_list) == 0);
    assert_ok(ice_manifest_list_write(test_ctx, s.state, &s.snapshot, many, MANIFESTS));
    assert_ok(read_list_with(&s, "3", NULL));

    ice_slice bytes = avro_test_load(s.snapshot.manifest_list);
    size_t end = bytes.len - SYNC_BYTES;
    while (memcmp(bytes.ptr + end - SYNC_BYTES, bytes.ptr + bytes.len - SYNC_BYTES, SYNC_BYTES) != 0)
        end--;
    avro_test_store(s.snapshot.manifest_list, ice_slice_of(bytes.ptr, end));
    assert_fails(read_list_with(&s, "3", NULL), ICE_CORRUPT, "lacks 3 of its snapshot's files");
}

TEST(damage_is_an_error_or_harmless)
{
    sample s = round_trip(2);
    avro_test_damage(s.path, read_manifest, &s);
    json_t *summary = json_pack("{ss}", "total-data-files", "3");
    s.snapshot.summary = summary;
    avro_test_damage(s.snapshot.manifest_list, read_list, &s);
    json_decref(summary);
}

TEST(every_failure_is_survived)
{
    sample s = sample_of(3);
    avro_test_faults(write_sample, &s);
    avro_test_faults(read_list, &s);
    avro_test_faults(read_manifest, &s);
}

RUN_TESTS(CASE(entries_survive_each_version), CASE(ids_and_sequence_numbers_are_inherited),
          CASE(summaries_keep_nan_and_null_out_of_their_bounds), CASE(a_projection_skips_the_rest),
          CASE(delete_files_keep_their_fields), CASE(encrypted_files_are_refused),
          CASE(a_snapshot_without_a_list_is_described_and_can_be_carried_on), CASE(other_layouts_are_read),
          CASE(partitions_of_an_unknown_transform_stay_apart), CASE(a_file_cut_between_blocks_is_noticed),
          CASE(a_list_that_lost_its_deletes_is_noticed), CASE(damage_is_an_error_or_harmless),
          CASE(every_failure_is_survived))
