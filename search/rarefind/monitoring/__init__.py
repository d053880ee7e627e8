"""Judge a finished model on any rows: scores, subgroups, calibration, drift. No I/O."""
