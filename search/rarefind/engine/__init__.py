"""The driver: it proposes trials, runs them on workers and delivers the model."""
