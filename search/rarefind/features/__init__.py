"""From typed columns to the matrix that a learner is fitted on."""
