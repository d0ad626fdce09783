"""The review pipeline. It knows nothing of runs."""
