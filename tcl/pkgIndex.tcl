package ifneeded iceberg 0.1.0 [list source -encoding utf-8 [file join $dir iceberg.tcl]]
package ifneeded iceberg::test 0.1.0 [list source -encoding utf-8 [file join $dir test.tcl]]
