"""Experiments: their settings, their files, and what they come to once the env and the organism are looked up."""
