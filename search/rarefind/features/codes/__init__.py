"""Features of codes: counts and rates of their levels, of pairs and of their leading parts."""
