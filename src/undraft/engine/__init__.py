"""What moves runs forward."""
