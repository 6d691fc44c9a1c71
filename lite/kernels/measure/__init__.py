"""How much work an op is, how fast a machine can be, and how near a kernel comes."""
