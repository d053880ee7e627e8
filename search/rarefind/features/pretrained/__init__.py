"""What frozen pretrained networks share: their weights, their devices, extraction and its cache."""
