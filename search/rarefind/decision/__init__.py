"""From scores to decisions and estimates. Nothing here fits a learner."""
