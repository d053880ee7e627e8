"""Resamplers and learners, each described by one `Method` and named in the catalog."""
