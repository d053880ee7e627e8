"""Files to frames: their containers, encodings and layouts."""
