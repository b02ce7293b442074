#!/usr/bin/env tclsh
# A read-only browser for Iceberg tables: iceberg-browser ?TABLE-OR-CATALOG?
# This file joins the panes, which know nothing of each other, to the one connection, `db`.

namespace eval browser {
    # Normalising a path below the script follows the link that it may have been started by.
    variable folder [file dirname [file dirname [file normalize [file join [info script] -]]]]
    variable location "" table "" target {} busy 0
}

set auto_path [linsert $auto_path 0 [file dirname $browser::folder]]
package require Tk 8.6-
package require iceberg

foreach part {look window timeline chart query} {
    source -encoding utf-8 [file join $browser::folder $part.tcl]
}

# Runs one of the user's commands. Events are served while it runs, so a second command has to be turned away.
proc browser::attempt {args} {
    variable busy
    if {$busy} {
        return
    }
    set busy 1
    try {
        {*}$args
    } trap {ICEBERG CANCELLED} {} {
        window::say Cancelled
    } trap ICEBERG message {
        window::say $message error
    } finally {
        set busy 0
    }
}

proc browser::connect {} {
    variable table ""
    sqlite3 ::db :memory:
    iceberg::load ::db
    iceberg::config ::db read_only 1
    window::clear
}

# Whatever is not a table may be a catalog.
proc browser::open_location {} {
    variable location
    connect
    if {![catch {iceberg::metadata ::db properties $location} message options]} {
        set name [file tail [regsub {(/metadata/[^/]*)?/*$} $location {}]]
        window::show_tables [list $name] {}
        open_table $name $location
    } elseif {![catch list_catalog names] && [llength $names]} {
        window::show_tables $names {browser::attempt browser::open_from_catalog}
        open_from_catalog [lindex $names 0]
    } else {
        set why [expr {$names eq "" ? "it has no tables" : $names}]
        return -options $options "As a table: $message\nAs a catalog: $why"
    }
}

proc browser::list_catalog {} {
    variable location
    iceberg::call ::db catalog browsed $location
    lmap row [iceberg::metadata ::db tables browsed] {
        if {![dict exists $row name]} continue
        string cat [dict get $row namespace] . [dict get $row name]
    }
}

proc browser::open_from_catalog {name} {
    open_table [lindex [split $name .] end] $name -catalog browsed
}

# Every version goes by the table's own name, so that the query can stay as it is.
proc browser::declare {args} {
    variable table
    variable target
    iceberg::query ::db "DROP TABLE IF EXISTS $table"
    iceberg::open ::db $table {*}$target {*}$args
    window::show_schema [iceberg::schema ::db $table]
    chart::show [iceberg::metadata ::db partitions $table]
}

proc browser::open_table {name args} {
    variable table [regsub {^(?![[:alpha:]_])} [regsub -all {\W} $name _] t]
    variable target $args
    if {[catch {::db eval "SELECT 1 AS $table"}]} {
        append table _ ;# an SQL keyword
    }
    declare
    timeline::show [iceberg::snapshots ::db $table] [iceberg::metadata ::db refs $table] \
        {browser::attempt browser::travel}
    query::suggest "SELECT * FROM $table LIMIT 100"
    query::run ::db
}

proc browser::travel {snapshot} {
    declare -snapshot $snapshot
    timeline::choose $snapshot
    query::run ::db
}

proc browser::browse {} {
    set chosen [tk_chooseDirectory -title "A table's folder, or a warehouse" -mustexist 1]
    if {$chosen ne ""} {
        variable location $chosen
        open_location
    }
}

look::install
window::build
browser::attempt browser::connect
if {[llength $argv]} {
    set browser::location [lindex $argv 0]
    browser::attempt browser::open_location
}
