/* For tests of Avro files and manifests: whole files, containers made by hand, tables, and damage. */
#ifndef TEST_AVRO_FILES_H
#define TEST_AVRO_FILES_H

#include "catalog/state.h"
#include "test/unit/support/harness.h"

/* These live in the test's arena. */
ice_slice avro_test_load(const char *path);
const char *avro_test_keep(ice_buf *text); /* frees the buffer */

/* JSON written with ' for ", which spares the escapes. */
const char *avro_test_json(const char *text);

void avro_test_store(const char *path, ice_slice bytes);

/* An uncompressed file of one block. `records` is words: a number is a long, `$text` a string, and `#0a1b` raw bytes.
 */
void avro_test_container(const char *path, const char *schema, int64_t count, const char *records);

/* The records as avro-c decodes them, one a line, in its own JSON without spaces; `NaN` if one holds that. */
const char *avro_test_reference(const char *path);

/* The current version of the table in a folder or metadata file, held by the test's arena. */
const ice_state *avro_test_table(const char *location);

/* Calls `read` on the file cut at many lengths, which always has to fail, and with random bytes changed, which must
 * not crash. Then restores the file. */
void avro_test_damage(const char *path, ice_rc (*read)(void *argument), void *argument);

/* Fails each allocation and each storage call of `run` in turn, until it gets through. */
void avro_test_faults(ice_rc (*run)(void *argument), void *argument);

#endif
