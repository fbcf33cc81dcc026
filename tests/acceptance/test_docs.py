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

from fairsweep.catalogue.listing import listing
from tests.support.cli import command, environment
from tests.support.reference import GENERATED, ROOT, render
from tests.support.reference.keys import parts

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


@pytest.mark.parametrize("page", GENERATED)
def test_the_reference_is_current(page):
    assert (ROOT / "docs" / page).read_text() == render(page), "Run `make docs`."


def names_in(page):
    text = BLOCK.sub("", (ROOT / "docs" / page).read_text())
    return set(re.findall(r"[\w$-]+", " ".join(re.findall(r"`([^`]+)`", text))))


def test_the_reference_has_every_key():
    """A new group of keys needs a section in the template."""
    written = names_in("definitions.md")
    for part, described in parts().items():
        assert described["properties"].keys() <= written, part


def test_the_reference_has_every_check():
    keys = {entry["key"] for entries in listing().values() for entry in entries}
    assert keys <= names_in("catalogue.md")


def test_the_reference_has_every_variable():
    sources = [
        file for top in ("definitions", "workers", "runner") for file in (ROOT / top).rglob("*.py")
    ]
    read = {
        name for file in sources for name in re.findall(r'"(FAIRSWEEP_\w+[A-Z])"', file.read_text())
    }
    assert read == {name for name in names_in("commands.md") if name.startswith("FAIRSWEEP_")}
