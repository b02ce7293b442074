/* Reads the files of test/interop/make_parquet_fixtures.py, and checks what has to hold for any data file. */
#ifndef TEST_PARQUET_FIXTURE_H
#define TEST_PARQUET_FIXTURE_H

#include "format/reader.h"

#define PARQUET_FIXTURES "test/fixtures/parquet/"

/* All in the test's arena. */
typedef struct {
    ice_read_spec spec; /* with a name mapping */
    const char *rows;   /* a line for each row, with its cells as JSON between tabs */
} parquet_fixture;

ice_slice parquet_load(const char *path);

/* The text has a line `children, id, name, type`, between tabs, for the root and each field from the top down; then an
 * empty line; then the rows. */
parquet_fixture parquet_fixture_parse(const char *text);

ice_rc parquet_open(const char *path, const ice_read_spec *spec, ice_reader **out);

/* Appends every row, in the form above. */
ice_rc parquet_read_rows(ice_reader *reader, ice_buf *out);

/* Reads random rows of random windows, back and forth, and compares them with `rows`. */
void parquet_check_seeking(ice_reader *reader, const char *rows, unsigned rounds);

/* Checks that no zone, Bloom filter or dictionary denies a row that is there. */
void parquet_check_pruning(ice_reader *reader);

#endif
