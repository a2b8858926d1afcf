"""Each network, rearranged into the graphs that are exported. The arithmetic is that of the torch adapter."""
