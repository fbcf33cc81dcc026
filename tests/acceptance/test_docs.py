"""The manual's examples run, its links lead somewhere, and its reference is whole.

A fenced block that opens with `# file: NAME` is written to a scratch folder. Each `$ ` line of a
`console` block is then run there, and must exit 0 unless it ends with `# exit N`.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from fairsweep.cli.app import app
from fairsweep_definitions.planning.json_schema import definition_schema
from tests.support.cli import command, environment

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def name_of(page):
    return page.name


def arguments_of(line, page):
    """A line that needs no shell is forked. The README's all go through the installed script."""
    if page.name != "README.md" and re.fullmatch(r"fairsweep [\w ./=:,-]*(#.*)?", line):
        return command(*shlex.split(line, comments=True)[1:])
    return ["bash", "-c", line]


def run_command(line, page, folder, variables):
    expected = re.search(r"# exit (\d+)$", line)
    finished = subprocess.run(
        arguments_of(line, page), cwd=folder, env=variables, capture_output=True, text=True
    )
    said = f"{line}\n{finished.stdout}\n{finished.stderr}"
    assert finished.returncode == (int(expected[1]) if expected else 0), said
    assert "Traceback" not in finished.stderr, said


@pytest.mark.parametrize("page", [p for p in PAGES if "\n$ " in p.read_text()], ids=name_of)
def test_the_examples_run(page, tmp_path, provider):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = environment(PATH=path, OPENAI_MODEL="judge", **provider.environment_for_all)
    if page.name == "sdks.md":
        # The SDKs refuse the empty file of certificates that the other tests are given.
        del variables["SSL_CERT_FILE"]
    commands = 0
    for language, text in BLOCK.findall(page.read_text()):
        if named := re.match(r"(?:#|//) file: (\S+)\n", text):
            (tmp_path / named[1]).parent.mkdir(exist_ok=True)
            (tmp_path / named[1]).write_text(text[named.end() :])
        elif language == "console":
            for line in re.findall(r"^\$ (.*)", text.replace("\\\n", ""), re.MULTILINE):
                run_command(line, page, tmp_path, variables)
                commands += 1
    assert commands


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_the_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", BLOCK.sub("", page.read_text())):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def commands_of(group, prefix=""):
    for name, each in group.commands.items():
        if hasattr(each, "commands"):
            yield from commands_of(each, f"{name} ")
        else:
            yield prefix + name, each


def test_the_reference_has_each_flag_under_its_command_and_no_other():
    commands = dict(commands_of(typer.main.get_command(app)))
    for section in (ROOT / "docs/commands.md").read_text().split("\n## ")[1:]:
        heading, _, text = section.partition("\n")
        if names := [name for name in heading.split(", ") if name in commands]:
            flags = {flag for name in names for p in commands.pop(name).params for flag in p.opts}
            written = set(re.findall(r"--[a-z][a-z-]+", text))
            assert written == {flag for flag in flags if flag.startswith("--")}, heading
    assert not commands


PAGE_OF_KEYS = {
    "checks.md": ["CheckSettings"],
    "coding-agents.md": ["AgentFile"],
    "environments.md": ["EnvironmentSettings"],
    "files.md": ["CaseFile", "Join", "RowFile"],
    "statistics.md": ["AtLeastOne", "AvoidsAll", "Control", "Floor", "Gate", "PriorRate"],
    "workspaces.md": ["WorkspaceSettings"],
}


def test_the_reference_has_every_key_of_a_definition():
    schema = definition_schema()
    pages = {part: page for page, parts in PAGE_OF_KEYS.items() for part in parts}
    for part, described in {"Definition": schema, **schema["$defs"]}.items():
        text = BLOCK.sub("", (ROOT / "docs" / pages.get(part, "definitions.md")).read_text())
        written = set(re.findall(r"[\w$]+", " ".join(re.findall(r"`([^`]+)`", text))))
        assert described["properties"].keys() <= written, part
