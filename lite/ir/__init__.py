"""The core graph: symbolic dimensions, tensor types, values and nodes."""
