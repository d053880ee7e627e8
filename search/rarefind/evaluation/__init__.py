"""What a worker does: fit one fold of one trial, and score a trial."""
