"""A hook for MkDocs. The pages link to files outside docs/, as suits the repository, so this brings those in."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
LANGUAGES = {".py": "python", ".toml": "toml", ".ipynb": "json"}


def on_files(files, config):
    files.append(File.generated(config, "tables.css", content=".rst-content td { white-space: normal !important; }"))
    for page, source in (("index.md", "README.md"), ("changelog.md", "CHANGELOG.md")):
        content = (
            (ROOT / source).read_text("utf-8").replace("](docs/", "](").replace("](CHANGELOG.md", "](changelog.md")
        )
        files.append(File.generated(config, page, content=content))
    for path in (path for folder in ("examples", "benchmarks") for path in sorted((ROOT / folder).iterdir())):
        if path.suffix in LANGUAGES:
            name = path.relative_to(ROOT).as_posix()
            content = f"# `{name}`\n\n````{LANGUAGES[path.suffix]}\n{path.read_text('utf-8')}\n````\n"
            files.append(File.generated(config, f"source/{name}.md", content=content))


def on_page_markdown(markdown, **_):
    return re.sub(r"\]\(\.\./((?:examples|benchmarks)/[^)]+)\)", r"](source/\1.md)", markdown)
