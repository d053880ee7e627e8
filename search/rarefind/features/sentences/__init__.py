"""A frozen sentence encoder's embeddings of free text as features."""
