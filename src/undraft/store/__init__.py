"""What Undraft keeps on disk and in its database."""
