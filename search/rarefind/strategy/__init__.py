"""What to try next. Nothing here reads a file or a clock."""
