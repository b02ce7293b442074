# What the tests of creating, altering and maintaining share. All of it is about the table t at $location.

source [file join [file dirname [info script]] writing.tcl]

set any_age older_than=2200-01-01

proc alter {args} {
    foreach clause $args {db eval {SELECT iceberg_alter('t', $clause)}}
}

# Calls iceberg_$function('t', ...), and returns the members of its report as a dict.
proc maintain {function args} {
    set report [db onecolumn "SELECT iceberg_$function ([join [lmap word [list t {*}$args] {quote $word}] ,])"]
    db eval {SELECT key, value FROM json_each($report)}
}

proc pick {dict args} {
    lmap key $args {dict get $dict $key}
}

proc metadata_files {} {
    lsort -dictionary [glob $::location/metadata/*.metadata.json]
}

# A part of the newest metadata file, by its keys and indexes.
proc metadata {args} {
    set document [encoding convertfrom utf-8 [read_file [lindex [metadata_files] end]]]
    set path \$[join [lmap key $args {expr {[regexp {^[#0-9]} $key] ? "\[$key\]" : ".\"$key\""}}] {}]
    db onecolumn {SELECT $document ->> $path}
}

# Some keys of each field of the partition spec or sort order that is in force.
proc fields_in_force {list id_key current_key keys} {
    set items [metadata $list]
    set current [metadata $current_key]
    db eval "SELECT [join [lmap key $keys {string cat "field.value ->> '\$.\"$key\"'"}] ,]
        FROM json_each(\$items) item, json_each(item.value -> 'fields') field
        WHERE item.value ->> '\$.\"$id_key\"' = $current"
}

proc spec {} {
    fields_in_force partition-specs spec-id default-spec-id {field-id name transform}
}

proc sort_order {} {
    fields_in_force sort-orders order-id default-sort-order-id {source-id transform direction null-order}
}

proc required {} {
    db eval {SELECT path FROM iceberg_schema('t') WHERE required}
}

proc snapshots {} {
    db eval {SELECT snapshot_id FROM t$snapshots}
}

proc head {{ref main}} {
    db onecolumn {SELECT snapshot_id FROM iceberg_refs('t') WHERE name = $ref}
}

proc ids {{version {}}} {
    db eval "SELECT id FROM t[expr {$version eq {} ? {} : "([quote $version])"}] ORDER BY id"
}

proc problems {} {
    db eval {SELECT * FROM iceberg_check('t')}
}

# One commit for each id.
proc append_each {args} {
    foreach id $args {db eval {INSERT INTO t (id) VALUES ($id)}}
}
