"""The life of a study: create, search, choose the ensemble, deliver, decide and compare."""
