"""A copy that is used again holds nothing of its last task, and no change goes unseen."""

import os
import random

import pytest

from fairsweep_workers.sandboxes.sandbox import TaskFolder
from fairsweep_workers.workspaces.changes import apply_changes
from fairsweep_workers.workspaces.files import Files
from fairsweep_workers.workspaces.trees import Layer, Making, Original, Repository, listing_of
from tests.unit.workspaces.test_changes import scribble, state


@pytest.mark.parametrize("seed", range(12))
def test_each_task_starts_alike_and_its_changes_remake_its_end(tmp_path, seed):
    chance = random.Random(seed)
    scribble(tmp_path, chance, 12)
    repository, first, second = Repository(tmp_path), TaskFolder(), TaskFolder()
    lent = repository.lend(first.workspace)
    scribble(first.workspace, chance, 4)
    scribble(first.home, chance, 3)
    layer, start = Layer(first, lent), state(first.workspace)
    layer.keep_others(first)
    original = Original(first.workspace, Making(repository, lent, layer), [])
    scribble(first.workspace, chance, 8)
    changes, end = original.changes(first.original), state(first.workspace)
    inode = first.workspace.stat().st_ino
    repository.take_back(first.workspace, lent)

    lent = repository.lend(second.workspace)
    assert second.workspace.stat().st_ino == inode
    assert state(second.workspace) == state(tmp_path)
    layer.lay_on(second)
    assert (state(second.workspace), state(second.home)) == (start, state(first.home))
    ignore = [min(start, default="none")]
    known = Original(second.workspace, Making(repository, lent, layer), ignore).listing
    assert known == listing_of(second.workspace, ignore)
    apply_changes(changes, Files(second.workspace))
    assert state(second.workspace) == end


def test_a_change_that_keeps_size_and_time_is_seen_and_undone(tmp_path):
    (tmp_path / "file").write_text("old")
    repository, first, second = Repository(tmp_path), TaskFolder(), TaskFolder()
    lent = repository.lend(first.workspace)
    original = Original(first.workspace, Making(repository, lent, None), [])
    (first.workspace / "file").write_text("new")
    os.utime(first.workspace / "file", ns=(lent["file"].modified_ns,) * 2)
    assert [change.content for change in original.changes(first.original).files] == ["new"]
    repository.take_back(first.workspace, lent)
    repository.lend(second.workspace)
    assert (second.workspace / "file").read_text() == "old"
