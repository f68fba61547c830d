"""Which ecogym this is."""

import ecogym
from ecogym.fingerprint import source_digest


def release() -> str:
    """The version, and a digest that tells apart two checkouts with the same version."""
    return f"{ecogym.__version__} ({source_digest('ecogym')[:4]}{source_digest('ecogym_agents')[:4]})"
