"""One reader a format. Each has `read(source, options)`, which gives a PairSet for each task, and its `OPTIONS`."""
