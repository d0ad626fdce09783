"""Waiting for CI, apart from any run."""
