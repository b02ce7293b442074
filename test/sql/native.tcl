# Native SQLite tables to hold the extension's answers against.

# Inserts one line of a fixture's rows. SQLite does not round every numeral to the nearest double, so Tcl does.
# The line stays in bytes, as Tcl 8.6 would split characters above U+FFFF.
proc insert_line {table line} {
    set placeholders {}
    db eval {
        SELECT key, type, value, json -> key AS text, json ->> (fullkey || '.hex') AS hex
        FROM json_each(CAST(@line AS TEXT))
    } {
        switch $type {
            text { lappend placeholders "CAST(@line AS TEXT) ->> $key" }
            object { lappend placeholders @cell($key) }
            default { lappend placeholders \$cell($key) }
        }
        switch $type {
            real { set cell($key) [expr {double($text)}] }
            object { set cell($key) [binary decode hex $hex] }
            integer { set cell($key) $value }
        }
    }
    db eval "INSERT INTO $table VALUES ([join $placeholders ,])"
}

# Makes an empty native table that compares as the Iceberg table `model` is declared to.
proc create_native {table model} {
    set columns [db eval {
        SELECT format('"%w" %s COLLATE %s', name, type, CASE
            WHEN type GLOB 'DATE*' OR type GLOB 'TIME*' THEN 'iceberg_time'
            WHEN type GLOB 'UUID*' THEN 'NOCASE'
            WHEN type GLOB 'DECIMAL TEXT*' THEN 'iceberg_decimal'
            ELSE 'BINARY' END)
        FROM pragma_table_info($model)}]
    db eval "CREATE TABLE $table ([join $columns ,])"
}

# Loads the rows that the peer read from a fixture into a table with no affinity, so that they keep their classes.
proc load_expected {table rows} {
    set columns [encoding convertfrom utf-8 [read_file [fixture $rows.columns.json]]]
    db eval "CREATE TABLE $table ([join [db eval {SELECT format('"%w"', value ->> 0) FROM json_each($columns)}] ,])"
    db transaction {
        foreach line [split [string trimright [read_file [fixture $rows.rows.jsonl]] \n] \n] {
            insert_line $table $line
        }
    }
}

# Runs a query on two tables, whose name stands in it as @T. Returns nothing if they agree, and else what differs.
proc disagreement {query left right} {
    set answers [lmap table [list $left $right] {
        uplevel 1 [list db eval [string map [list @T $table] $query]]
    }]
    if {[lindex $answers 0] ne [lindex $answers 1]} {
        return [list $query $left [string range [lindex $answers 0] 0 200] $right [string range [lindex $answers 1] 0 200]]
    }
}
