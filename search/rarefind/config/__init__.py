"""Settings and search spaces, validated before any work starts."""
