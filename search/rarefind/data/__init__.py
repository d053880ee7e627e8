"""Read tables, type their columns, and split them into holdout and folds."""
