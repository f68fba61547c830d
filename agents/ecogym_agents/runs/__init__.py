"""Runs: evolving an experiment, and keeping it in a folder that resumes."""
