"""A file for each learner: its `Method`, and the predictor that it is frozen to.

The catalog imports them all, so each imports its library only where it is used.
"""
