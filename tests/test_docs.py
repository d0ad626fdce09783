"""The manual says what the code does."""

import re
import tomllib
from pathlib import Path

import pytest
import typer

from undraft.cli.app import COMMANDS, build_app
from undraft.rules.settings import USER_ONLY, UserSettings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_settings_page_has_every_key_with_its_default_and_its_owner():
    rows = re.findall(r"^\| `(\w+)\.(\w+)` \|(.*?)\|(.*?)\|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    written = {}
    for section, key, default, _ in rows:
        values = written.setdefault(section, {})
        if default.strip():
            values[key] = tomllib.loads(f"value = {default.strip(' `')}")["value"]

    assert UserSettings.model_validate(written) == UserSettings()
    assert {(section, key, bool(default.strip()), bool(owner.strip())) for section, key, default, owner in rows} == {
        (
            name,
            field.alias or key,
            field.default is not None,
            USER_ONLY in (part.json_schema_extra, field.json_schema_extra),
        )
        for name, part in UserSettings.model_fields.items()
        for key, field in part.annotation.model_fields.items()
    }


def test_the_commands_page_has_every_command_and_option_and_no_others():
    sections = re.findall(r"^### `undraft (\w+)(.*?)(?=^##)", (ROOT / "docs/commands.md").read_text(), re.M | re.S)
    commands = typer.main.get_command(build_app(*COMMANDS)).commands

    assert {name: set(re.findall(r"--[a-z][a-z-]*", text)) for name, text in sections} == {
        name: {word for option in command.params for word in (*option.opts, *option.secondary_opts) if word[:2] == "--"}
        for name, command in commands.items()
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in headings]
