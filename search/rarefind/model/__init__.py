"""The delivered model, and its file format."""
