"""Lets MkDocs show the READMEs of models/, whose links are written for the repository."""

from pathlib import Path
from typing import Any

from mkdocs.structure.files import File

_ROOT = Path(__file__).parents[1]


def on_files(files: Any, config: Any) -> Any:
    """Add each model's README, and its sources for the links to them."""
    for path in sorted([*_ROOT.glob("models/*/*.md"), *_ROOT.glob("models/*/*.py")]):
        name = path.relative_to(_ROOT).as_posix()
        files.append(File.generated(config, name, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Make the links between docs/ and models/ suit a site in which they lie together."""
    return markdown.replace("](../models/", "](models/").replace("](../../docs/", "](../../")
