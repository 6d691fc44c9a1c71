"""Graph rewrites, one idea a file, and the memory plan."""
