"""Figures, drawn with matplotlib but never through pyplot, so that they need no display and touch no global state."""
