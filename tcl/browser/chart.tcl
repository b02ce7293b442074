# A bar for each partition's size. When they do not all fit, the largest.

namespace eval chart {
    variable canvas "" bars {}
    variable narrowest 8 widest 56 margin 14 top 44 base 122
}

proc chart::build {path} {
    variable canvas [canvas $path -height 146 {*}[look::card]]
    bind $path <Configure> chart::draw
    return $path
}

# Iceberg counts years, months, days and hours from 1970, and by convention names such a field after its unit.
proc chart::value_text {name value} {
    if {[string is integer -strict $value]} {
        switch -glob -- $name {
            *_year  { return [expr {1970 + $value}] }
            *_month { return [format %d-%02d [expr {1970 + $value / 12}] [expr {$value % 12 + 1}]] }
            *_hour  { return [clock format [expr {$value * 3600}] -format {%Y-%m-%d %Hh} -gmt 1] }
        }
    }
    return $value
}

proc chart::bar {partition} {
    set json [expr {[dict exists $partition partition] ? [dict get $partition partition] : "{}"}]
    set values [::db eval {SELECT key, value FROM json_each($json) WHERE type != 'null'}]
    list [join [lmap {name value} $values {value_text $name $value}] /] \
        {*}[lmap key {total_data_file_size_in_bytes record_count file_count} {dict get $partition $key}]
}

proc chart::show {partitions} {
    variable bars [lmap partition $partitions {bar $partition}]
    draw
}

proc chart::caption {text} {
    variable canvas
    $canvas itemconfigure caption -text $text
}

proc chart::describe {name bytes rows files} {
    return "$name:  [look::bytes $bytes], [look::count $rows record], [look::count $files file]"
}

proc chart::total {index} {
    variable bars
    tcl::mathop::+ {*}[lmap bar $bars {lindex $bar $index}]
}

proc chart::draw_bar {x step bar largest summary} {
    foreach name {canvas widest top base} {
        variable $name
    }
    lassign $bar name bytes
    set half [expr {min($widest, $step * 0.75) / 2}]
    set y [expr {$base - max(1, ($base - $top) * $bytes / $largest)}]
    set item [$canvas create rectangle [expr {$x - $half}] $y [expr {$x + $half}] $base -width 0 -tags bar \
        -fill [look::colour accent] -activefill [look::colour warm]]
    foreach {event text} [list <Enter> [describe {*}$bar] <Leave> $summary] {
        $canvas bind $item $event [string map {% %%} [list chart::caption $text]]
    }
    foreach {text y colour} [list $name [expr {$base + 12}] ink [look::bytes $bytes] [expr {$y - 9}] faint] {
        if {[font measure Small $text] < $step - 2} {
            $canvas create text $x $y -text $text -font Small -fill [look::colour $colour]
        }
    }
}

proc chart::draw {} {
    foreach name {canvas bars narrowest margin base} {
        variable $name
    }
    $canvas delete all
    set width [expr {[winfo width $canvas] - 2 * $margin}]
    set shown [lrange [lsort -integer -decreasing -index 1 $bars] 0 [expr {$width / $narrowest - 1}]]
    if {![llength $shown]} {
        return
    }
    set count [llength $bars]
    set summary [describe [look::count $count partition] [total 1] [total 2] [total 3]]
    if {[llength $shown] < $count} {
        append summary "; the [llength $shown] largest are shown"
    }
    $canvas create text $margin 15 -anchor w -text $summary -font Small -fill [look::colour faint] -tags caption
    $canvas create line $margin $base [expr {$margin + $width}] $base -fill [look::colour line]
    set step [expr {double($width) / [llength $shown]}]
    set x [expr {$margin - $step / 2}]
    foreach bar [lsort -dictionary -index 0 $shown] {
        draw_bar [set x [expr {$x + $step}]] $step $bar [expr {max(1, [lindex $shown 0 1])}] $summary
    }
}
