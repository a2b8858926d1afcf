"""Worker processes, which keep a matcher's crash, hang or out-of-memory away from the caller."""
