"""MLflow, as a projection of the study folder."""
