"""The scheduler, and the workers that it runs tasks on."""
