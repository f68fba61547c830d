"""Watching an organism and its brain, recording that, and playing a world by hand."""

import ecogym.rendering  # noqa: F401 (it prepares pygame's import)
