"""The programs that write and read code."""
