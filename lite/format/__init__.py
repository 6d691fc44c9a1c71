"""The `.lite` file: its schema, writer and reader."""
