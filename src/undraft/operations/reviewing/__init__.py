"""Reviewing a pull request, apart from any run."""
