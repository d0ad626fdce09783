"""Working the queue of labelled issues."""
