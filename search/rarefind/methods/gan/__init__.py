"""Oversampling with a generative adversarial network. Only its training needs torch."""
