"""Write a replication's report.html, claims.json and figures."""

import base64
import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from ecogym_agents.files import write_atomically
from ecogym_agents.papers.evidence import Check
from ecogym_agents.papers.study import TITLES, Claim, Results, Study
from ecogym_agents.release import release


class Findings(NamedTuple):
    name: str
    study: Study
    results: Results
    claims: list[Claim]


def _claim_records(findings: list[Findings]) -> list[dict[str, Any]]:
    """Each claim, with its first check's figures at the top level too. What is unknown or unbounded is None."""
    return [
        {
            "paper": found.study.paper,
            "study": found.name,
            "claim": claim.text,
            "verdict": claim.verdict(found.results.generations),
            "shortfall": claim.shortfall(found.results.generations) or None,
            "reservation": claim.reservation(found.results.generations) or None,
            "rule": claim.rule,
            **_check_record(claim.checks[0]),
            "checks": [_check_record(check) for check in claim.checks],
            "controls": [_check_record(check) for check in claim.controls if check.seeds],
            "caveat": claim.caveat or None,
        }
        for found in findings
        for claim in found.claims
    ]


def _check_record(check: Check) -> dict[str, Any]:
    def known(*values: float) -> list[float | None]:
        return [float(value) if math.isfinite(value) else None for value in values]

    effect, p_value = known(check.effect, check.p_value)
    return {
        "measure": check.what,
        "effect": effect,
        "interval": known(check.low, check.high),
        "claimed": known(*check.claimed),
        "test": check.test,
        "p_value": p_value,
        "seeds": check.seeds,
    }


def figure_of(value: float | None) -> str:
    """A number to about three digits, as a reader wants it."""
    if value is None or not math.isfinite(value):
        return "–"
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2g}" if abs(value) < 0.1 else f"{value:.3g}").replace(
        "-", "−"
    )


def _range_in_words(claimed: tuple[float, float]) -> str:
    low, high = map(figure_of, claimed)
    return f"above {low}" if high == "–" else f"below {high}" if low == "–" else f"{low} to {high}"


def _sketch(check: Check) -> dict[str, float]:
    """Positions from 0 to 100, for drawing the interval over the claimed range."""
    points = {
        "start": check.claimed[0],
        "end": check.claimed[1],
        "low": check.low,
        "high": check.high,
        "effect": check.effect,
    }
    finite = [value for value in points.values() if math.isfinite(value)]
    low, span = min(finite), max(finite) - min(finite) or 1
    return {name: round(min(max(18 + 64 * (value - low) / span, 0), 100), 1) for name, value in points.items()}


def write_report(
    folder: Path, findings: list[Findings], command: str, seeds: int, failures: dict[str, str]
) -> list[dict[str, Any]]:
    """Return the content of claims.json."""
    images = {}
    for figure in (figure for found in findings for claim in found.claims for figure in claim.figures):
        for kind in ("png", "svg"):
            figure.chart.save(folder / "figures" / f"{figure.name}.{kind}")
        images[figure.name] = base64.b64encode((folder / "figures" / f"{figure.name}.svg").read_bytes()).decode()
    records = _claim_records(findings)
    write_atomically(folder / "claims.json", json.dumps(records, indent=2).encode())
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    pages.filters |= {"figure": figure_of, "in_words": _range_in_words, "sketch": _sketch}
    page = pages.get_template("report.html.jinja").render(
        findings=findings,
        records=records,
        images=images,
        titles=TITLES,
        command=command,
        seeds=seeds,
        failures=failures,
        release=release(),
    )
    write_atomically(folder / "report.html", page.encode())
    return records
