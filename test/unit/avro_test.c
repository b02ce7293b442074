/* Avro data files: round trips, avro-c as the reference decoder, other writers' conventions, and damage. */
#include "base/limits.h"
#include "column/json.h"
#include "format/reader.h"
#include "format/writer.h"
#include "meta/schema_json.h"
#include "test/unit/support/avro_files.h"

#include <stdio.h>

#define FIELD(id, name, type) "{'id':" #id ",'name':'" name "','required':false,'type':" type "}"
#define STRUCT(fields) "{'type':'struct','fields':[" fields "]}"
#define LIST(id, type) "{'type':'list','element-id':" #id ",'element-required':false,'element':" type "}"
#define MAP(key_id, key, value_id, value)                                                                              \
    "{'type':'map','key-id':" #key_id ",'key':" key ",'value-id':" #value_id ",'value-required':false,'value':" value  \
    "}"
#define RECORD(fields) "{'type':'record','name':'r','fields':[" fields "]}"
#define MEMBER(id, type) "{'name':'f" #id "','field-id':" #id ",'type':" type "}"

// clang-format off
static const char every_type[] = STRUCT(
    FIELD(1, "b", "'boolean'") "," FIELD(2, "i", "'int'") "," FIELD(3, "l", "'long'") "," FIELD(4, "f", "'float'") ","
    FIELD(5, "d", "'double'") "," FIELD(6, "dec", "'decimal(38,2)'") "," FIELD(7, "day", "'date'") ","
    FIELD(8, "t", "'time'") "," FIELD(9, "ts", "'timestamptz'") "," FIELD(10, "ns", "'timestamp_ns'") ","
    FIELD(11, "s", "'string'") "," FIELD(12, "u", "'uuid'") "," FIELD(13, "x", "'fixed[2]'") ","
    FIELD(14, "bin", "'binary'") "," FIELD(15, "v", "'variant'") "," FIELD(16, "no", "'unknown'") ","
    FIELD(17, "st", STRUCT(FIELD(20, "a", "'decimal(4,1)'") "," FIELD(21, "in", LIST(22, LIST(23, "'int'"))))) ","
    FIELD(18, "m", MAP(24, "'string'", 25, STRUCT(FIELD(26, "z", "'string'")))) ","
    FIELD(19, "km", MAP(27, "'int'", 28, "'variant'")));

static const char every_value[] =
    "{'b':true,'i':-2147483648,'l':9223372036854775807,'f':1.5,'d':-0.25,"
    "'dec':-999999999999999999999999999999999999.99,'day':'1969-12-31','t':'23:59:59.000001',"
    "'ts':'1900-01-01 00:00:00','ns':'2024-03-01 10:00:00.000000001','s':'é\\u0000z',"
    "'u':'00112233-4455-6677-8899-aabbccddeeff','x':'00ff','bin':'cafe','v':{'k':[1,'two']},'no':null,"
    "'st':{'a':-0.1,'in':[[1,null],null,[]]},'m':{'a\\u0000b':{'z':'y'},'':null},'km':{'7':true,'8':null}}\n"
    "{'b':null,'i':null,'l':null,'f':null,'d':null,'dec':null,'day':null,'t':null,'ts':null,'ns':null,'s':null,"
    "'u':null,'x':null,'bin':null,'v':null,'no':null,'st':null,'m':null,'km':null}\n"
    "{'b':false,'i':0,'l':-1,'f':9e999,'d':-9e999,'dec':0.00,'day':null,'t':null,'ts':null,'ns':null,'s':'',"
    "'u':null,'x':null,'bin':null,'v':7,'no':null,'st':{'a':null,'in':[]},'m':{},'km':{}}\n";
// clang-format on

static const char number_and_text[] = STRUCT(FIELD(1, "n", "'long'") "," FIELD(2, "s", "'string'"));

/* A file, and how it is written and read. */
typedef struct {
    const char *path;
    const ice_type *type;
    ice_vector rows;
    ice_props properties;
    ice_read_spec spec;
    ice_buf json; /* the rows that were read, one a line */
} sample;

static const ice_type *type_of(const char *text)
{
    json_t *json = json_loads(avro_test_json(text), 0, NULL);
    ice_schema *schema = ice_arena_calloc(test_ctx, test_arena, 1, sizeof *schema);
    require(json && schema);
    assert_ok(ice_schema_from_json(test_ctx, test_arena, json, schema));
    json_decref(json);
    return &schema->root;
}

static sample sample_of(const char *type, int64_t rows)
{
    sample s = { .path = test_path("data.avro"), .type = type_of(type) };
    const ice_field **columns = ice_arena_alloc(test_ctx, test_arena, s.type->field_count, sizeof *columns);
    require(columns);
    for (uint32_t i = 0; i < s.type->field_count; i++)
        columns[i] = &s.type->fields[i];
    s.spec = (ice_read_spec){ .columns = columns, .column_count = s.type->field_count, .rows = rows };
    return s;
}

static ice_rc write_sample(void *argument)
{
    sample *s = argument;
    const ice_write_spec spec = { .schema = s->type, .properties = &s->properties };
    ice_io *io = NULL;
    ice_writer *writer = NULL;
    ice_written written;
    (void)remove(s->path);
    ice_rc rc = ice_io_new(test_ctx, s->path, NULL, &io);
    if (!rc)
        rc = ice_writer_open(test_ctx, io, s->path, ICE_AVRO, &spec, &writer);
    if (!rc)
        rc = ice_writer_write(test_ctx, writer, s->rows.children, s->rows.count);
    if (!rc)
        rc = ice_writer_finish(test_ctx, writer, test_arena, &written);
    ice_writer_close(test_ctx, writer);
    ice_release(io);
    return rc;
}

static sample written_sample(const char *type, const char *lines, const char *codec)
{
    sample s = sample_of(type, 0);
    ice_builder builder;
    assert_ok(ice_builder_init(test_ctx, s.type, &builder));
    for (const char *line = avro_test_json(lines), *end; (end = strchr(line, '\n')); line = end + 1)
        assert_ok(ice_builder_add_json(test_ctx, &builder, ice_slice_of(line, (size_t)(end - line))));
    assert_ok(ice_builder_finish(test_ctx, &builder, test_arena, &s.rows));
    ice_builder_free(&builder);
    s.spec.rows = s.rows.count;
    assert_ok(ice_props_set(test_ctx, &s.properties, "write.avro.compression-codec", codec));
    assert_ok(write_sample(&s));
    ice_props_free(&s.properties);
    return s;
}

static ice_rc open_sample(sample *s, ice_reader **out)
{
    ice_io *io = NULL;
    ice_rc rc = ice_io_new(test_ctx, s->path, NULL, &io);
    if (!rc)
        rc = ice_reader_open(test_ctx, io, s->path, ICE_ABSENT, ICE_AVRO, &s->spec, out);
    ice_release(io);
    return rc;
}

static ice_rc print_rows(ice_ctx *ctx, void *argument, const ice_vector *columns, uint32_t count)
{
    sample *s = argument;
    const ice_vector rows = { .type = s->type, .count = count, .children = columns };
    ice_rc rc = ICE_OK;
    for (uint32_t row = 0; !rc && row < count; row++) {
        rc = ice_vector_json(ctx, &rows, row, &s->json);
        ice_buf_byte(ctx, &s->json, '\n');
    }
    return rc;
}

static ice_rc read_rows(sample *s)
{
    ice_reader *reader = NULL;
    ice_rc rc = open_sample(s, &reader);
    if (!rc)
        rc = ice_reader_for_each(test_ctx, reader, print_rows, s);
    ice_reader_close(reader);
    return rc;
}

static ice_rc read_sample(void *argument)
{
    sample *s = argument;
    ice_rc rc = read_rows(s);
    ice_buf_free(&s->json);
    return rc;
}

static void expect_rows(sample s, const char *lines)
{
    assert_ok(read_rows(&s));
    assert_string_equal(avro_test_keep(&s.json), avro_test_json(lines));
}

static const char *numbered_lines(int count)
{
    ice_buf lines = { 0 };
    for (int i = 0; i < count; i++)
        ice_buf_format(test_ctx, &lines, "{'n':%d,'s':'row number %d'}\n", i, i);
    return avro_test_keep(&lines);
}

TEST(every_type_survives_every_codec)
{
    const char *const codecs[] = { NULL, "uncompressed", "GZIP", "zstd", "snappy", "bzip2", "xz" };
    for (size_t i = 0; i < ICE_COUNT(codecs); i++)
        expect_rows(written_sample(every_type, every_value, codecs[i]), every_value);
    expect_rows(written_sample(every_type, "", NULL), "");
}

TEST(bad_codec_properties_are_refused)
{
    sample s = written_sample(number_and_text, "{}\n", NULL);
    assert_ok(ice_props_set(test_ctx, &s.properties, "write.avro.compression-level", "high"));
    assert_fails(write_sample(&s), ICE_INVALID, "'high' is not a whole number");
    assert_ok(ice_props_set(test_ctx, &s.properties, "write.avro.compression-codec", "lzo"));
    assert_fails(write_sample(&s), ICE_UNSUPPORTED, "unknown Avro codec 'lzo'");
    ice_props_free(&s.properties);
}

TEST(avro_c_reads_what_we_write)
{
    // clang-format off
    const char *type = STRUCT(
        FIELD(1, "é 1", "'int'") "," FIELD(2, "2x", "'fixed[2]'") "," FIELD(3, "_2x", LIST(6, "'double'")) ","
        FIELD(4, "m", MAP(7, "'string'", 8, "'boolean'")) "," FIELD(5, "k", MAP(9, "'long'", 10, "'string'")));
    // clang-format on
    const char *row = "{'é 1':-3,'2x':'4142','_2x':[0.5,null],'m':{'a':true},'k':{'9':'z'}}\n";
    const char *const codecs[] = { "uncompressed", "gzip", "snappy" };
    for (size_t i = 0; i < ICE_COUNT(codecs); i++) {
        sample s = written_sample(type, row, codecs[i]);
        expect_rows(s, row);
        assert_string_equal(avro_test_reference(s.path),
                            avro_test_json("{'_xE9_x201':{'int':-3},'_2x_':{'fixed_2':'AB'},"
                                           "'_2x':{'array':[{'double':0.5},null]},'m':{'map':{'a':{'boolean':true}}},"
                                           "'k':{'array':[{'key':9,'value':{'string':'z'}}]}}\n"));
    }
    ice_slice file = avro_test_load(test_path("data.avro"));
    const char *original = avro_test_json("'iceberg-field-name':'é 1','field-id':1}");
    assert_non_null(memmem(file.ptr, file.len, original, strlen(original)));
}

TEST(constant_and_dictionary_vectors_are_written)
{
    sample s = written_sample(number_and_text, "{'n':7,'s':'a'}\n{'s':'b'}\n", NULL);
    ice_vector columns[] = { s.rows.children[0], s.rows.children[1] };
    columns[0].constant = true;
    columns[1].codes = (const uint32_t[]){ 1, 0, 1 };
    columns[1].entries = 2;
    s.rows.children = columns;
    s.spec.rows = s.rows.count = columns[0].count = columns[1].count = 3;
    assert_ok(write_sample(&s));
    expect_rows(s, "{'n':7,'s':'b'}\n{'n':7,'s':'a'}\n{'n':7,'s':'b'}\n");
}

TEST(windows_move_anywhere)
{
    enum { ROWS = 30000 };
    const char *lines = numbered_lines(ROWS);
    sample s = written_sample(number_and_text, lines, "uncompressed");
    s.spec.rows = ICE_ABSENT;
    expect_rows(s, lines);
    ice_reader *reader = NULL;
    assert_ok(open_sample(&s, &reader));
    assert_int_equal(reader->groups[0].count, ROWS);
    for (int round = 0; round < 200; round++) {
        int64_t first = (int64_t)(test_random() % ROWS);
        uint32_t count = 1 + (uint32_t)(test_random() % (uint64_t)ICE_MIN(ICE_BATCH_ROWS, ROWS - first));
        assert_ok(ice_reader_window(test_ctx, reader, 0, first, &count));
        uint32_t last = count - 1;
        ice_vector vector;
        assert_ok(ice_reader_read(test_ctx, reader, 0, (ice_selection){ &last, 1 }, test_arena, &vector));
        assert_int_equal(vector.i[0], first + last);
    }
    ice_reader_close(reader);
}

TEST(skipped_blocks_are_not_expanded)
{
    sample s = written_sample(number_and_text, numbered_lines(10000), "snappy");
    ice_slice file = avro_test_load(s.path);
    ((uint8_t *)memmem(file.ptr, file.len, "row number", 10))[1] ^= 1;
    avro_test_store(s.path, file);
    assert_fails(read_sample(&s), ICE_CORRUPT, "checksum does not match");
    ice_reader *reader = NULL;
    uint32_t count = 1;
    assert_ok(open_sample(&s, &reader));
    assert_ok(ice_reader_window(test_ctx, reader, 0, 9999, &count));
    ice_reader_close(reader);
}

TEST(skipping_inside_a_block_can_be_cancelled)
{
    sample s = written_sample(number_and_text, numbered_lines(100), NULL);
    ice_reader *reader = NULL;
    assert_ok(open_sample(&s, &reader));
    assert_ok(ice_reader_window(test_ctx, reader, 0, 0, &(uint32_t){ 1 }));
    test_ctx->cancel = &test_cancelled;
    assert_int_equal(ice_reader_window(test_ctx, reader, 0, 50, &(uint32_t){ 1 }), ICE_CANCELLED);
    test_ctx->cancel = NULL;
    ice_reader_close(reader);
}

TEST(the_row_count_has_to_match)
{
    sample s = written_sample(number_and_text, numbered_lines(5), NULL);
    for (s.spec.rows = 0; s.spec.rows < 5; s.spec.rows++)
        assert_fails(read_sample(&s), ICE_CORRUPT, "more rows than");
    s.spec.rows = 6;
    assert_fails(read_sample(&s), ICE_CORRUPT, "fewer rows than the 6");
}

TEST(columns_follow_their_ids_through_evolution)
{
    // clang-format off
    written_sample(STRUCT(FIELD(1, "i", "'int'") "," FIELD(2, "f", "'float'") "," FIELD(3, "day", "'date'") ","
                          FIELD(4, "l", LIST(5, STRUCT(FIELD(6, "gone", "'string'") "," FIELD(7, "d", "'decimal(3,1)'"))))),
                   "{'i':1,'f':0.5,'day':'1969-12-31','l':[{'gone':'x','d':-1.5},null]}\n{'l':[]}\n", NULL);
    expect_rows(sample_of(STRUCT(
        FIELD(4, "list", LIST(5, STRUCT(FIELD(7, "dec", "'decimal(20,1)'") ","
                                        FIELD(8, "new", "'int','initial-default':42")))) ","
        FIELD(3, "ts", "'timestamp'") "," FIELD(9, "i", "'int'") "," FIELD(2, "f", "'double'") ","
        FIELD(1, "long", "'long'")), 2),
        "{'list':[{'dec':-1.5,'new':42},null],'ts':'1969-12-31 00:00:00','i':null,'f':0.5,'long':1}\n"
        "{'list':[],'ts':null,'i':null,'f':null,'long':null}\n");
    // clang-format on
    sample s = sample_of(STRUCT(FIELD(2, "f", "'string'")), 2);
    assert_fails(read_sample(&s), ICE_UNSUPPORTED, "column f: this Avro float cannot be read as the table's string");
}

TEST(other_writers_conventions_are_read)
{
    // clang-format off
    avro_test_container(test_path("data.avro"), "{'type':'record','name':'a.b.r','fields':["
        MEMBER(1, "[{'type':'enum','name':'e','symbols':['x','y']},'null']") "," MEMBER(2, "'a.b.e'") ","
        MEMBER(9, "['int','string','e']") "," MEMBER(3, "{'type':'string','logicalType':'uuid'}") ","
        MEMBER(4, "{'type':{'type':'long','logicalType':'timestamp-millis'}}") ","
        MEMBER(5, "{'type':'bytes','logicalType':'decimal','precision':5,'scale':2}") ","
        MEMBER(6, "{'type':'array','items':'int'}") "]}",
        1, "0 1  0  1 $skipped  $00112233-4455-6677-8899-AABBCCDDEEFF  -1  1 #ff  -2 2 5 6 1 7 0");
    expect_rows(sample_of(STRUCT(FIELD(1, "e", "'string'") "," FIELD(2, "f", "'string'") "," FIELD(3, "u", "'uuid'") ","
        FIELD(4, "t", "'timestamp'") "," FIELD(5, "d", "'decimal(5,2)'") "," FIELD(6, "l", LIST(7, "'int'"))), 1),
        "{'e':'y','f':'x','u':'00112233-4455-6677-8899-aabbccddeeff','t':'1969-12-31 23:59:59.999000','d':-0.01,"
        "'l':[5,6,7]}\n");
    // clang-format on
}

TEST(a_variant_s_metadata_may_be_padded_or_lack_its_offset)
{
    avro_test_container(test_path("data.avro"),
                        RECORD(MEMBER(1, "{'type':'record','name':'v','fields':[{'name':'metadata','type':'bytes'},"
                                         "{'name':'value','type':'bytes'}]}")),
                        2, "2 #0100 2 #0c07  4 #01000000 2 #0c08");
    expect_rows(sample_of(STRUCT(FIELD(1, "v", "'variant'")), 2), "{'v':7}\n{'v':8}\n");
}

TEST(the_last_value_of_a_repeated_key_counts)
{
    avro_test_container(
        test_path("data.avro"), RECORD(MEMBER(1, "{'type':'map','values':'int'}")), 2,
        "3 $a 1 $b 2 $a 3 0  "
        "18 $a 1 $a 1 $a 1 $a 1 $a 1 $a 1 $a 1 $a 1 $c 4 $a 1 $a 1 $a 1 $a 1 $a 1 $a 1 $a 1 $a 5 $d 6 0");
    expect_rows(sample_of(STRUCT(FIELD(1, "m", MAP(2, "'string'", 3, "'int'"))), 2),
                "{'m':{'b':2,'a':3}}\n{'m':{'c':4,'a':5,'d':6}}\n");
}

TEST(a_decimal_with_its_scale_in_each_value_is_refused)
{
    sample s = sample_of(STRUCT(FIELD(1, "d", "'decimal(9,2)'")), 1);
    avro_test_container(s.path, RECORD(MEMBER(1, "{'type':'bytes','logicalType':'big-decimal'}")), 1, "3 1 #07 2");
    assert_fails(read_sample(&s), ICE_UNSUPPORTED, "big-decimal cannot be read");
}

TEST(a_file_without_ids_is_read_by_name)
{
    sample s = sample_of(number_and_text, 1);
    avro_test_container(s.path, RECORD("{'name':'other','type':'int'},{'name':'old','type':'long'}"), 1, "1 2");
    ice_name_mapping field = { .field_id = 1, .names = (const char *[]){ "old" }, .name_count = 1 };
    s.spec.mapping = &(ice_name_mapping){ .fields = &field, .field_count = 1 };
    expect_rows(s, "{'n':2,'s':null}\n");
}

TEST(a_name_in_another_case_does_unless_a_column_has_it_exactly)
{
    sample s = sample_of(STRUCT(FIELD(1, "a", "'int'") "," FIELD(2, "b", "'int'") "," FIELD(3, "B", "'int'")), 1);
    avro_test_container(s.path,
                        RECORD("{'name':'B','type':'int'},{'name':'WAS','type':'int'},{'name':'A','type':'int'},"
                               "{'name':'a','type':'int'}"),
                        1, "1 2 3 4");
    ice_name_mapping fields[] = { { .field_id = 1, .names = (const char *[]){ "a" }, .name_count = 1 },
                                  { .field_id = 2, .names = (const char *[]){ "b", "was" }, .name_count = 2 },
                                  { .field_id = 3, .names = (const char *[]){ "B" }, .name_count = 1 } };
    s.spec.mapping = &(ice_name_mapping){ .fields = fields, .field_count = ICE_COUNT(fields) };
    expect_rows(s, "{'a':4,'b':2,'B':1}\n");
}

/* Comparing each field with all the others would take minutes. */
TEST(the_widest_struct_is_matched_in_any_order)
{
    enum { WIDTH = ICE_MAX_FIELDS };
    ice_field *fields = ice_arena_calloc(test_ctx, test_arena, WIDTH, sizeof *fields);
    ice_name_mapping *mapped = ice_arena_calloc(test_ctx, test_arena, WIDTH, sizeof *mapped);
    const ice_field **columns = ice_arena_calloc(test_ctx, test_arena, WIDTH, sizeof *columns);
    require(fields && mapped && columns);
    ice_buf schema = { 0 }, record = { 0 }, backwards = { 0 }, forwards = { 0 };
    ice_buf_text(test_ctx, &schema, "{'type':'record','name':'r','fields':[");
    for (int i = 0, other = WIDTH - 1; i < WIDTH; i++, other--) {
        fields[i] =
            (ice_field){ .id = i, .name = ice_arena_format(test_ctx, test_arena, "f%d", i), .type.id = ICE_INT };
        mapped[i] = (ice_name_mapping){ .field_id = i, .names = &fields[i].name, .name_count = 1 };
        columns[i] = &fields[i];
        ice_buf_format(test_ctx, &schema, "{'name':'F%d','type':'int'}%s", other, other ? "," : "]}");
        ice_buf_format(test_ctx, &record, "%d ", other);
        ice_buf_format(test_ctx, &backwards, "%c\"F%d\":%d%s", i ? ',' : '{', other, other, other ? "" : "}");
        ice_buf_format(test_ctx, &forwards, "%c\"f%d\":%d%s", i ? ',' : '{', i, i, other ? "" : "}\n");
    }
    const ice_type type = { .id = ICE_STRUCT, .fields = fields, .field_count = WIDTH };
    const ice_name_mapping mapping = { .fields = mapped, .field_count = WIDTH };
    sample s = { .path = test_path("data.avro"), .type = &type };
    s.spec = (ice_read_spec){ .columns = columns, .column_count = WIDTH, .mapping = &mapping, .rows = 1 };
    avro_test_container(s.path, avro_test_keep(&schema), 1, avro_test_keep(&record));
    expect_rows(s, avro_test_keep(&forwards));

    ice_builder builder;
    assert_ok(ice_builder_init(test_ctx, &type, &builder));
    assert_ok(ice_builder_add_json(test_ctx, &builder, ice_slice_text(avro_test_keep(&backwards))));
    assert_int_equal(*(const int64_t *)builder.children[7].values, 7);
    ice_builder_free(&builder);
}

TEST(bad_schemas_and_records_are_refused)
{
    static const struct {
        const char *schema, *records;
        ice_rc rc;
        const char *words;
    } cases[] = {
        { "{", "", ICE_CORRUPT, "Avro schema" },
        { "'int'", "1", ICE_UNSUPPORTED, "not records" },
        { RECORD(MEMBER(1, "['null','r']")), "0", ICE_UNSUPPORTED, "recursive" },
        { RECORD(MEMBER(1, "'what'")), "0", ICE_CORRUPT, "unknown type what" },
        { RECORD(MEMBER(1, "['null',['int']]")), "0", ICE_CORRUPT, "a union holds a union" },
        { RECORD(MEMBER(1, "['int','string']")), "0 0", ICE_UNSUPPORTED, "Avro union" },
        { RECORD(MEMBER(1, "['null','int']")), "2", ICE_CORRUPT, "malformed" },
        { RECORD(MEMBER(1, "'int'")), "1 2", ICE_CORRUPT, "bytes after its last record" },
        { RECORD(MEMBER(1, "'long'")), "4294967296", ICE_CORRUPT, "not a valid int" },
        { RECORD(MEMBER(3, "'string'")), "1000000000000", ICE_CORRUPT, "cut short" },
        { RECORD(MEMBER(3, "{'type':'array','items':'int'}")), "1000000000000 0", ICE_CORRUPT, "cut short" },
        { RECORD(MEMBER(2, "{'type':'array','items':'null'}")), "1000000000000 0", ICE_LIMIT, "too many" },
        { RECORD(MEMBER(2, "{'type':'array','items':'int'}")), "-2 1 5 0", ICE_CORRUPT, "not a valid list" },
    };
    sample s = sample_of(STRUCT(FIELD(1, "i", "'int'") "," FIELD(2, "l", LIST(4, "'int'"))), 1);
    for (size_t i = 0; i < ICE_COUNT(cases); i++) {
        avro_test_container(s.path, cases[i].schema, 1, cases[i].records);
        assert_fails(read_sample(&s), cases[i].rc, cases[i].words);
    }
}

TEST(a_short_schema_cannot_stand_for_a_vast_one)
{
    enum { LEVELS = 40 };
    ice_buf schema = { 0 };
    for (int i = 0; i < LEVELS; i++)
        ice_buf_format(test_ctx, &schema, "{'type':'record','name':'r%d','fields':[{'name':'a','type':", i);
    ice_buf_format(test_ctx, &schema, "{'type':'fixed','name':'r%d','size':0}", LEVELS);
    for (int i = LEVELS; i > 0; i--)
        ice_buf_format(test_ctx, &schema, "},{'name':'b','type':'r%d'}]}", i);
    sample s = sample_of(number_and_text, 1);
    avro_test_container(s.path, avro_test_keep(&schema), 1, "");
    assert_fails(read_sample(&s), ICE_LIMIT, "too many fields");
}

TEST(damage_is_an_error_or_harmless)
{
    sample s = written_sample(every_type, every_value, "uncompressed");
    avro_test_damage(s.path, read_sample, &s);
    s = written_sample(number_and_text, numbered_lines(50), NULL);
    avro_test_damage(s.path, read_sample, &s);
}

TEST(every_failure_is_survived)
{
    sample s = written_sample(every_type, every_value, NULL);
    avro_test_faults(write_sample, &s);
    avro_test_faults(read_sample, &s);
}

RUN_TESTS(CASE(every_type_survives_every_codec), CASE(bad_codec_properties_are_refused),
          CASE(avro_c_reads_what_we_write), CASE(constant_and_dictionary_vectors_are_written),
          CASE(windows_move_anywhere), CASE(skipped_blocks_are_not_expanded),
          CASE(skipping_inside_a_block_can_be_cancelled), CASE(the_row_count_has_to_match),
          CASE(columns_follow_their_ids_through_evolution), CASE(other_writers_conventions_are_read),
          CASE(a_variant_s_metadata_may_be_padded_or_lack_its_offset), CASE(the_last_value_of_a_repeated_key_counts),
          CASE(a_decimal_with_its_scale_in_each_value_is_refused), CASE(a_file_without_ids_is_read_by_name),
          CASE(a_name_in_another_case_does_unless_a_column_has_it_exactly),
          CASE(the_widest_struct_is_matched_in_any_order), CASE(bad_schemas_and_records_are_refused),
          CASE(a_short_schema_cannot_stand_for_a_vast_one), CASE(damage_is_an_error_or_harmless),
          CASE(every_failure_is_survived))
