"""`setup` runs once for a case, and each of its tries and checks starts from what that left."""

from tests.support.workspaces import command_check, reps, results, run, said, shell, write_files


def test_tries_and_checks_share_one_setup_and_nothing_else(tmp_path):
    write_files(tmp_path, {"repo/file": "old\n", "hidden/secret": ""})
    agent = shell("cat token ~/token file; ls; echo new > file; touch mine ~/mine; ls ~ > home")
    run(
        tmp_path,
        {"first": agent, "second": agent},
        cases=[{"id": "one", "input": "a"}, {"id": "two", "input": "b"}],
        workspace={"copy": "repo", "setup": ["sh", "-c", "date +%s%N | tee token > ~/token"]},
        checks={"token": command_check("test ! -e ~/mine && cat token", copy="hidden")},
        limits={"concurrency": 1},
    )
    tokens = set()
    for case in ("one", "two"):
        for rep in reps(tmp_path, case).values():
            token, at_home, *rest = said(rep).split()
            assert (at_home, rest) == (token, ["old", "file", "token"])
            assert results(rep)["token"]["passed"] and token in results(rep)["token"]["reason"]
            tokens.add((case, token))
    assert len(tokens) == len({token for _, token in tokens}) == 2
