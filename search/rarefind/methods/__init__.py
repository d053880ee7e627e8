"""Preparation, resamplers and learners, and the tables that name them."""
