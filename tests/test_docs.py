"""The manual's configs load, its commands parse, and its links lead somewhere."""

import re
import shlex
import tomllib
from typing import get_args

import pytest
import typer
from pydantic import BaseModel

from oceancast.cli import build_app
from oceancast.config import Region
from support.docs import PAGES, ROOT, blocks


def keys_of(model):
    for name, field in model.model_fields.items():
        yield name
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from keys_of(kind)


@pytest.mark.parametrize("page", ["config", "tutorial"])
def test_the_config_loads(page):
    (text,) = blocks(ROOT / f"docs/{page}.md", "toml")
    assert Region.model_validate(tomllib.loads(text)).sites


def test_the_reference_has_every_key_and_command():
    (config,) = blocks(ROOT / "docs/config.md", "toml")
    assert [key for key in keys_of(Region) if not re.search(rf"\b{key}\b", config)] == []
    commands = (ROOT / "docs/commands.md").read_text()
    assert all(
        f"oceancast {name}" in commands for name in typer.main.get_command(build_app()).commands
    )


def test_the_commands_parse():
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    calls = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("oceancast ")
    ]
    assert len(calls) > 10
    for words in calls:
        command = typer.main.get_command(build_app())
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(command.name, words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w-]", "", h.replace(" ", "-")) for h in headings]
