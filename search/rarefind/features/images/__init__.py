"""Features of images, from frozen timm networks."""
