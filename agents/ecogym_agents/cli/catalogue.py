"""`ecogym list`."""

import inspect
import pkgutil

import gymnasium as gym

from ecogym.registration import ENTRY_POINT
from ecogym_agents.cli.terminal import results, show, table
from ecogym_agents.experiments.builtin import EXPERIMENTS, ORGANISMS


def list_() -> None:
    """List the worlds, organisms and experiments."""
    worlds = {
        name: _summary(spec.kwargs["world"]).partition(": ")[2]
        for name, spec in gym.registry.items()
        if spec.entry_point == ENTRY_POINT
    }
    organisms = {kind: _summary(name) for kind, name in ORGANISMS.items()}
    experiments = {name: builtin.summary for name, builtin in EXPERIMENTS.items()}
    for title, rows in {"Worlds": worlds, "Organisms": organisms, "Experiments": experiments}.items():
        listing = table(title, "")
        listing.columns[0].width = max(map(len, experiments))
        for name, summary in rows.items():
            listing.add_row(name, summary[:1].upper() + summary[1:].removesuffix("."))
        results.print(listing)
        show()
    show("Next: ecogym evolve forage-autonomous")


def _summary(name: str) -> str:
    return (inspect.getdoc(pkgutil.resolve_name(name)) or "").partition("\n")[0]
