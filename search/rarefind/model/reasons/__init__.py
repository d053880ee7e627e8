"""Why a model flagged a row."""
