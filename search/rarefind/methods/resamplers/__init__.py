"""Ways to change the balance of a fold's training rows."""
