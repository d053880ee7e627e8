"""The `rarefind` command."""
