"""What the interop tests and the fixture generator share."""
