"""Jobs for Slurm, KubeRay and Ray Jobs: their templates, and how they are submitted."""
