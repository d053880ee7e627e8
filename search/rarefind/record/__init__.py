"""The study folder: the one record that everything else is derived from."""
