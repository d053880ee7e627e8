"""The search spaces that ship with rarefind, as YAML files in this folder."""
