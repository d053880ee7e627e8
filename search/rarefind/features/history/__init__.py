"""Each entity's earlier rows as features: one sort, and then differences of running totals."""
