"""Evolve modular networks that learn during life, in ecogym's worlds or in any Gymnasium env."""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so that reading a run does not wait for
# Numba, nor evolving for matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
