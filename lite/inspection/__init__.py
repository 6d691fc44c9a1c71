"""What a `.lite` file holds, as data and as a page."""
