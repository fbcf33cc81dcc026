"""Whatever an agent does to a folder, the stored changes make the same folder again."""

import random
import shutil

import pytest

from fairsweep_definitions.data.changes import Changes
from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_definitions.runtime.folders import entries
from fairsweep_workers.workspaces.changes import apply_changes, diff_of, find_changes
from fairsweep_workers.workspaces.files import Files, copy_folder

NAMES = ["a", "b", "c d", "é", "line\nbreak", "\udcff"]
CONTENTS = [b"", b"one\n", b"two\n", b"no end", b"\r\n", b"\xff\0", "\ufeff\u2028".encode()]


def scribble(folder, chance, steps):
    files = Files(folder)
    for _ in range(steps):
        path = "/".join(chance.choices(NAMES, k=chance.randint(1, 3)))
        step = chance.choice(["write", "write", "link", "make_folder", "remove"])
        content = chance.choice(CONTENTS), chance.choice([0o644, 0o755, 0o600])
        arguments = {"write": content, "link": [chance.choice(["a", "..", "../outside"])]}
        getattr(files, step)(path, *arguments.get(step, ()))


def state(folder):
    read = {"file": lambda p: (p.read_bytes(), p.stat().st_mode), "link": lambda p: p.readlink()}
    return {e.path: read.get(e.kind, lambda _: None)(folder / e.path) for e in entries(folder)}


@pytest.mark.parametrize("seed", range(4))
def test_changes_remake_the_folder_and_touch_nothing_outside(tmp_path, seed):
    chance = random.Random(seed)
    for _ in range(25):
        before, after, remade, outside = folders = [
            tmp_path / name for name in ("before", "after", "remade", "outside")
        ]
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        scribble(before, chance, 12)
        copy_folder(before, after)
        copy_folder(before, remade)
        scribble(after, chance, 8)
        stored = dumps(
            (find_changes(before, after, []) or Changes()).model_dump(exclude_defaults=True)
        )
        apply_changes(Changes.model_validate(loads(stored)), Files(remade))
        assert state(remade) == state(after)
        assert sorted(tmp_path.iterdir()) == sorted(folders)
        assert not state(outside)


def test_ignored_paths_are_no_change(tmp_path):
    for name in ("before", "after/src/__pycache__", "after/build", "before/src"):
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
    (tmp_path / "after/src/run.log").touch()
    ignore = ["__pycache__", "./build/", "src/*.log"]
    assert find_changes(tmp_path / "before", tmp_path / "after", ignore) is None


@pytest.mark.parametrize(
    ("before", "after", "diff"),
    [
        (b"a\nb\n", b"a\nc", "@@ -1,2 +1,2 @@\n a\n-b\n+c\n\\ No newline at end of file"),
        (b"", b"caf\xe9\n", "@@ -0,0 +1 @@\n+caf\\xe9"),
        (b"", b"\0", "A binary file."),
        (b"", b"\n" * 30_000, "Too large to show."),
    ],
    ids=["no end", "not UTF-8", "binary", "large"],
)
def test_a_diff_reads_as_diff_writes_it(before, after, diff):
    assert diff_of(before, after) == diff
