# Assertions on Iceberg tables, for tcltest or any other runner. Each returns nothing, or fails with the -errorcode
# {ICEBERG ASSERT}, so a test needs no -result. SQL binds the caller's variables.

package require iceberg

namespace eval iceberg::test {
    namespace export assert_files_read assert_rows
}

proc iceberg::test::Fail {sql expected actual} {
    throw {ICEBERG ASSERT} "[string trim $sql]\n  expected: $expected\n  actual:   $actual"
}

proc iceberg::test::Collect {} {
    variable cells
    variable rows
    if {[llength [lsort -unique $cells(*)]] < [llength $cells(*)]} {
        throw {ICEBERG USAGE} "two columns have one name: tell them apart with AS"
    }
    lappend rows [lmap column $cells(*) {set cells($column)}]
}

# `expected` has a list for each row, with NULL as the connection's nullvalue. The order counts only with -ordered.
proc iceberg::test::assert_rows {db sql expected {option ""}} {
    if {$option ni {"" -ordered}} {
        throw {ICEBERG USAGE} "unknown option \"$option\": the only one is -ordered"
    }
    variable rows {}
    iceberg::guard $db {uplevel 1 [list $db eval $sql ::iceberg::test::cells ::iceberg::test::Collect]}
    set actual $rows
    set expected [lmap row $expected {list {*}$row}]
    if {$option eq ""} {
        lassign [list [lsort $expected] [lsort $actual]] expected actual
    }
    if {$actual ne $expected} {
        Fail $sql $expected $actual
    }
}

# Runs the query to its end, and checks how many data files its last scan opened.
proc iceberg::test::assert_files_read {db sql expected} {
    iceberg::guard $db {uplevel 1 [list $db eval $sql {}]}
    set stats [iceberg::stats $db]
    if {![dict exists $stats files_read]} {
        Fail $sql "$expected files read" "no Iceberg table was scanned"
    }
    if {[dict get $stats files_read] != $expected} {
        Fail $sql "$expected files read" "[dict get $stats files_read] of [dict get $stats files_total]"
    }
}

package provide iceberg::test 0.1.0
