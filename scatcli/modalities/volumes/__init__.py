"""Volumes: MRI and CT scans, z-stacks and 3-D arrays."""
