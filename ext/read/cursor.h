/* ext/read/cursor.h: the cursor methods of the `iceberg` module. */
#ifndef ICE_EXT_READ_CURSOR_H
#define ICE_EXT_READ_CURSOR_H

#include "ext/connection.h"

int ice_cursor_open(sqlite3_vtab *base, sqlite3_vtab_cursor **out);
int ice_cursor_close(sqlite3_vtab_cursor *base);
int ice_cursor_filter(sqlite3_vtab_cursor *base, int number, const char *words, int count, sqlite3_value **values);
int ice_cursor_next(sqlite3_vtab_cursor *base);
int ice_cursor_eof(sqlite3_vtab_cursor *base);
int ice_cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column);
int ice_cursor_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *out);

#endif
