/* Schemas and rows for tests of vectors and of the files made from them. All is in the test's arena. */
#ifndef TEST_SAMPLE_ROWS_H
#define TEST_SAMPLE_ROWS_H

#include "column/json.h"
#include "test/unit/support/harness.h"

/* `long`, `list<int>`, `map<string,int>` or `struct<a:int,b!:long>`, without spaces. A `!` before a name's colon or a
 * nested type's element makes it required. Field ids count from 1 in the order of the text. */
const ice_type *sample_type(const char *text);

/* A struct with every type, nested ones inside each other. */
const ice_type *sample_every_type(void);

/* A row for each JSON text. */
#define SAMPLE_ROWS(type, ...) sample_rows(type, (const char *[]){ __VA_ARGS__, NULL })
ice_vector sample_rows(const ice_type *type, const char *const *texts);

/* No row is null, though its parts may be. Each primitive is one of about `variety` values. */
ice_vector sample_random_rows(const ice_type *type, uint32_t count, uint64_t variety);

const char *sample_json(const ice_vector *vector, uint32_t row);

/* The bytes as text. Frees the buffer. */
const char *sample_text(ice_buf *buffer);

/* Exactly: NaN is not null, and -0.0 is not 0.0. */
void assert_same_row(const ice_vector *a, uint32_t a_row, const ice_vector *b, uint32_t b_row);

#endif
