# Random statements, savepoints and rollbacks, applied to an Iceberg table and to a native one, which always agree.
# MODEL_SEED and MODEL_STEPS choose other or longer runs.
#
# A step is a procedure in `steps`, which lists it with its weight. `columns` has the columns besides the key, each with
# a script that makes a random value, so a step that changes the schema only has to keep it true.

source [file join [file dirname [info script]] writing.tcl]

set seed [expr {[info exists env(MODEL_SEED)] ? $env(MODEL_SEED) : 1}]
set step_count [expr {[info exists env(MODEL_STEPS)] ? $env(MODEL_STEPS) : 300}]

set steps {
    insert 4  insert_many 1  upsert 3  update 4  update_from 1  update_key 1  delete 3  fail 1
    begin 2  commit 2  rollback 1  savepoint 2  release 1  rollback_to 2  reconnect 1  query 3
}

proc start_model {arguments} {
    set ::columns {
        part {random_int 4}
        word {quote [random_item {a b {} ../x é {a longer word than any bound}}]}
        amount {expr {[random_int 1000] / 4.0}}
        day {quote [random_item {1969-12-31 2024-02-29 2024-03-01}]}
        tags {random_item {'[]' '[1,null]' '[3]'}}
    }
    set ::savepoints {}
    set ::begun 0
    set ::next_id 1000
    connect db [set ::database [scratch model.db]]
    db eval {
        PRAGMA synchronous = OFF;
        CREATE TABLE model (id INTEGER NOT NULL UNIQUE, part INT, word TEXT, amount REAL, day TEXT, tags TEXT)
    }
    open_table t [scratch] "id long NOT NULL" "part int" "word string" "amount double" "day date" "tags list<int>" \
        "PRIMARY KEY (id)" [property commit.manifest.min-count-to-merge 6] {*}$arguments
}

proc run {sql} {
    lappend ::history $sql
    db eval $sql
}

# Runs a statement on both tables, which it calls TABLE. They have to fail or succeed alike.
proc on_both {sql} {
    lappend ::history $sql
    lassign [lmap table {t model} {
        set message [failure [string map [list TABLE $table] $sql]]
        expr {$message eq "ok" ? [db changes] : [string match "*NOT NULL*" $message] ? "refused" : $message}
    }] ours native
    if {$ours ne $native} {error "changed $ours rows, not $native"}
}

proc names {} {
    join [list id {*}[dict keys $::columns]] ,
}

proc random_value {column} {
    expr {[random_int 6] ? [eval [dict get $::columns $column]] : "NULL"}
}

proc random_row {id} {
    join [list $id {*}[lmap column [dict keys $::columns] {random_value $column}]] ,
}

proc random_rows {id_script} {
    join [lmap _ [lrepeat [expr {1 + [random_int 5]}] {}] {string cat ( [random_row [eval $id_script]] )}] ,
}

proc random_key {} {
    expr {[random_int 2] ? [random_int 40] : $::next_id - [random_int 40]}
}

proc random_condition {} {
    set column [random_item [dict keys $::columns]]
    random_item [list "id = [random_key]" "id % 7 = [random_int 7]" "id IN ([random_key], [random_key])" \
        "id > [random_key] AND $column IS NULL" "$column = [random_value $column]" \
        "$column < [random_value $column] AND id % 2" "id = [random_key] OR $column = [random_value $column]"]
}

proc compare {condition} {
    lassign [lmap table {t model} {db eval "SELECT [names] FROM $table WHERE $condition ORDER BY id"}] ours native
    if {$ours ne $native} {error "where $condition:\n$ours\ninstead of\n$native"}
}

proc step_insert {} {
    on_both "INSERT INTO TABLE ([names]) VALUES [random_rows {incr ::next_id}]"
}

proc step_insert_many {} {
    on_both "INSERT INTO TABLE ([names]) SELECT [random_row "$::next_id + n"] FROM [numbers 40]"
    incr ::next_id 40
}

proc step_upsert {} {
    on_both "INSERT OR [random_item {REPLACE IGNORE}] INTO TABLE ([names]) VALUES [random_rows random_key]"
}

proc step_update {} {
    set column [random_item [dict keys $::columns]]
    on_both "UPDATE TABLE SET $column = [random_value $column] WHERE [random_condition]"
}

proc step_update_from {} {
    set column [random_item [dict keys $::columns]]
    on_both "UPDATE TABLE SET $column = [random_value $column] FROM [numbers 20] WHERE id = [random_key] - n * 2"
}

proc step_update_key {} {
    on_both "UPDATE OR [random_item {REPLACE IGNORE}] TABLE SET id = [random_key] WHERE id = [random_key]"
}

proc step_delete {} {
    on_both "DELETE FROM TABLE WHERE [expr {[random_int 30] ? [random_condition] : 1}]"
}

proc step_fail {} {
    on_both [random_item [list \
        "INSERT OR REPLACE INTO TABLE ([names]) VALUES [random_rows random_key], ([random_row NULL])" \
        "UPDATE TABLE SET id = nullif(id, [random_key])"]]
}

proc step_query {} {
    compare [random_condition]
}

proc in_transaction {} {
    expr {$::begun || [llength $::savepoints]}
}

proc step_begin {} {
    if {[in_transaction]} return
    run BEGIN
    set ::begun 1
}

proc end_transaction {verb} {
    if {[in_transaction]} {run $verb}
    set ::begun 0
    set ::savepoints {}
}

proc step_commit {} {end_transaction COMMIT}
proc step_rollback {} {end_transaction ROLLBACK}

proc step_savepoint {} {
    lappend ::savepoints s[llength $::savepoints]
    run "SAVEPOINT [lindex $::savepoints end]"
}

proc leave_savepoint {verb kept} {
    if {![llength $::savepoints]} return
    set depth [random_int [llength $::savepoints]]
    run "$verb [lindex $::savepoints $depth]"
    set ::savepoints [lrange $::savepoints 0 [expr {$depth - 1 + $kept}]]
}

proc step_release {} {leave_savepoint RELEASE 0}
proc step_rollback_to {} {leave_savepoint "ROLLBACK TO" 1}

proc step_reconnect {} {
    step_commit
    connect db $::database
    db eval {PRAGMA synchronous = OFF}
}

# The summary's running totals have to match the files.
proc check_totals {} {
    set counted [db eval {
        SELECT count(*) FILTER (WHERE content = 0), ifnull(sum(record_count) FILTER (WHERE content = 0), 0),
               count(*) FILTER (WHERE content = 1), ifnull(sum(record_count) FILTER (WHERE content = 1), 0) FROM t$files
    }]
    set recorded [summary total-data-files total-records total-delete-files total-position-deletes]
    if {$recorded ne $counted} {error "the summary has $recorded for $counted"}
}

proc run_model {arguments} {
    set ::history {}
    set choices [concat {*}[lmap {step weight} $::steps {lrepeat $weight $step}]]
    start_model $arguments
    try {
        for {set i 0} {$i < $::step_count} {incr i} {
            step_[random_item $choices]
            # Reading seals the pending rows, so it must not happen after every step.
            if {[random_int 2]} {compare 1}
        }
        step_reconnect
        compare 1
        check_totals
    } on error message {
        error "$message\nafter\n[join [lrange $::history end-19 end] \n]"
    }
}
