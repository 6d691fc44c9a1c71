"""Loading and running `.lite` files. Nothing here imports the converter."""
