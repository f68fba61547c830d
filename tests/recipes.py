"""The docs' samples. Those for other RL libraries are recipes, which test_recipes.py runs where the library is."""

import re

from support import ROOT


def samples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


RECIPES = [
    sample
    for sample in samples(ROOT / "docs/gymnasium.md", "python")
    if re.search(r"^from (stable_baselines3|torchrl|ray)\b", sample, re.MULTILINE)
]
