"""Results to terminal text and JSON. Only this package and `cli` print."""
