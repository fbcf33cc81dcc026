"""A container that lives for its task, in real Podman and an image that has only BusyBox."""

import asyncio
import contextlib
import socket
from pathlib import Path

import pytest

import fairsweep
from fairsweep.watching.status import read_status
from fairsweep_definitions.checks.core.commands import WorkspaceError
from fairsweep_definitions.data.environments import Environment, HealthCheck
from fairsweep_definitions.runtime.folders import digest_folder
from fairsweep_definitions.schema.definition import WorkspaceSettings
from fairsweep_workers.sandboxes import container as containers
from fairsweep_workers.sandboxes import images, room
from fairsweep_workers.sandboxes.installation import Installation
from fairsweep_workers.sandboxes.sandbox import Command, task_folder
from fairsweep_workers.workspaces.workspace import OpenWorkspace, Workspace
from tests.support.cli import wait_until
from tests.support.containers import IMAGE, podman
from tests.support.workspaces import define, reps, run, said, shell, write_files

ASK = """
chat='{"model": "adder", "messages": [{"role": "user", "content": "What is 2 + 3?"}]}'
wget -qO- --header "authorization: Bearer $OPENAI_API_KEY" --post-data "$chat" \
    "$OPENAI_BASE_URL/chat/completions" | grep -o '"content": *"5"'
"""
DOCKERFILE = f"""
FROM {IMAGE}
RUN mkdir -p /app /etc && chown 1234 /app && echo 'ann:x:1234:1234::/app:/bin/sh' > /etc/passwd
ENV FROM_IMAGE=image
ENTRYPOINT ["sh", "-c", "touch /app/entered; exec \\"$@\\"", "sh"]
"""


@pytest.fixture(autouse=True)
def own_room(tmp_path, monkeypatch):
    """Other tests' containers must not keep these waiting."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(room.tempfile, "tempdir", str(tmp_path))


def in_container(folder, environment, use, **settings):
    async def main():
        shared = containers.Container(WorkspaceSettings(sandbox="container", **settings), folder)
        sandbox = shared.for_case(environment)
        async with sandbox.admitted(), task_folder() as task:
            opened = OpenWorkspace(sandbox, task, {})
            try:
                await opened.start()
                await use(opened)
            finally:
                await opened.end_commands()

    asyncio.run(main())


def line(text, **options):
    return Command(["sh", "-c", text], **options)


def built(folder, dockerfile, **environment):
    write_files(folder, {"image/Dockerfile": dockerfile})
    digest = digest_folder(folder / "image", ())
    return Environment(build="image", build_digest=digest, **environment)


def test_a_case_has_its_own_dockerfile_folder_user_and_variables(tmp_path, container):
    write_files(tmp_path, {"tests/a.txt": "hidden"})
    healthy = HealthCheck(command="test -e entered", interval_s=0.05, retries=100)
    own = {"workdir": "/app", "user": "ann", "env": {"OWN": "a b"}, "healthcheck": healthy}

    async def use(opened):
        Workspace(opened).write("notes/a.txt", "noted")
        asking = (
            "echo $(whoami) $PWD $OWN $FROM_IMAGE $HOME $(cat notes/a.txt) $(ls /sys/class/net)"
        )
        found = await opened.run(line(asking, environment={"HOME": "/elsewhere"}))
        assert found.output == "ann /app a b image /elsewhere noted lo\n"
        await opened.copy_in(tmp_path / "tests", "/tests")
        assert await opened.read_file("/tests/a.txt") == b"hidden"
        with pytest.raises(FileNotFoundError):
            Workspace(opened).read("absent")

    in_container(tmp_path, built(tmp_path, DOCKERFILE, **own), use)
    assert not podman({}, "ps", "--all", "--quiet")


def test_a_stopped_agent_works_no_more_and_its_servers_stay_up(tmp_path, container):
    # The server logs each request to the stderr of a command that is gone by then.
    agent = """
        echo served > /page; httpd -f -v -p 8000 -h / &
        sh -c 'sleep 987; touch /late' &
        until wget -qO /dev/null 127.0.0.1:8000/page; do :; done
        touch /run/fairsweep-home/ready; sleep 987
    """

    async def use(opened):
        working = asyncio.create_task(opened.run_for_agent(line(agent)))
        while not ((opened.folder.home / "ready").exists() or working.done()):
            await asyncio.sleep(0.02)
        await opened.stop_agent()
        left = await opened.run(line("wget -qO- 127.0.0.1:8000/page; pidof sleep; ls /late"))
        assert left.stdout == "served\n"
        with pytest.raises(WorkspaceError, match="over"):
            await opened.run_for_agent(line("true"))

    in_container(tmp_path, Environment(image=IMAGE), use)


def test_a_published_agent_that_listens_is_not_taken_for_a_server(tmp_path, container):
    launcher = """
        httpd -f -p 8001 &
        (until wget -qO- 127.0.0.1:8001/etc/hosts && wget -qO- 127.0.0.1:8000/etc/hosts; do :; done
         touch $HOME/ready) &
        httpd -f -p 8000; true
    """

    async def use(opened):
        agent = line(launcher, installation=Installation("sh", Path("sh")))
        working = asyncio.create_task(opened.run(agent))
        while not ((opened.folder.home / "ready").exists() or working.done()):
            await asyncio.sleep(0.02)
        await opened.stop_agent()
        assert (await opened.run(line("ps -o args | grep ^httpd"))).stdout == "httpd -f -p 8001\n"

    in_container(tmp_path, Environment(image=IMAGE), use)


def test_limits_are_the_commands_fault_and_a_lost_container_is_not(
    tmp_path, container, monkeypatch
):
    async def use(opened):
        greedy = await opened.run(line("x=$(yes | head -c 90000000)"))
        assert "32 MB of memory" in greedy.limit
        with monkeypatch.context() as patch:
            patch.setattr(containers, "_MEASURE_EVERY_S", 0)
            filling = "for n in 1 2 3 4; do head -c 3000000 /dev/zero > /$n; done; sleep 987"
            assert "8 MB of disk" in (await opened.run(line(filling))).limit
        with pytest.raises(WorkspaceError, match="nobody-here"):
            await opened.run(line("true", user="nobody-here"))
        working = asyncio.create_task(opened.run(line("touch /run/fairsweep-home/on; sleep 987")))
        while not ((opened.folder.home / "on").exists() or working.done()):
            await asyncio.sleep(0.02)
        podman({}, "rm", "--all", "--force", "--time=0")
        with pytest.raises(WorkspaceError, match="broke off"):
            await working

    in_container(tmp_path, Environment(image=IMAGE, memory_mb=32), use, disk_mb=8)


def test_an_unhealthy_container_is_never_given_to_the_agent(tmp_path, container):
    sick = HealthCheck(command="echo no database; exit 1", retries=1)
    with pytest.raises(WorkspaceError, match="health check exited with 1: no database"):
        in_container(tmp_path, Environment(image=IMAGE, healthcheck=sick), None)


def test_an_image_is_built_once_and_a_failed_build_or_pull_says_why(
    tmp_path, container, monkeypatch
):
    asked, ask = [], images.ask
    monkeypatch.setattr(images, "ask", lambda *w, **k: asked.append(w[0]) or ask(*w, **k))

    async def main(port):
        one, other = (images.Images(tmp_path, room.Waits()) for _ in range(2))
        good = built(tmp_path, f"FROM {IMAGE}\nENV ONCE=1")
        await asyncio.gather(one.get(good), one.get(good), other.get(good))
        assert asked.count("build") == 1
        bad = built(tmp_path, f"FROM {IMAGE}\nCOPY absent.txt /")
        for _ in range(2):
            with pytest.raises(images.ImageError, match=r"(?s)build of .*absent\.txt"):
                await one.get(bad)
        assert asked.count("build") == 2
        silent = Environment(image=f"127.0.0.1:{port}/task", build_timeout_s=0.2)
        with pytest.raises(images.ImageError, match=r"pull of .* took more than 0\.2 s"):
            await one.get(silent)

    with socket.create_server(("127.0.0.1", 0)) as registry:
        asyncio.run(main(registry.getsockname()[1]))


def test_no_more_is_let_in_than_cores_and_memory_hold(monkeypatch):
    monkeypatch.setattr(room, "capacity", lambda: (4, 1000))

    async def most_at_once(cpus, memory_mb):
        rooms, inside, counts = [room.Room("test"), room.Room("test")], set(), []

        async def work(number):
            async with rooms[number % 2].taken(cpus, memory_mb):
                inside.add(number)
                counts.append(len(inside))
                await asyncio.sleep(0.03)
                inside.remove(number)

        await asyncio.gather(*map(work, range(6)))
        return max(counts)

    wanted = [(2, 10), (1, 300), (9, 10), (0, 100)]
    assert [asyncio.run(most_at_once(*each)) for each in wanted] == [2, 3, 1, 6]


def test_each_case_has_its_image_and_one_that_is_absent_is_not_measured(tmp_path, container):
    agent = """
def answer(request):
    request.workspace.run("echo kept > /outside; httpd -p 8000 -h /")
    return request.workspace.run("wget -qO- 127.0.0.1:8000/outside").output
"""
    write_files(tmp_path, {"keeper.py": agent})
    cases = [{"id": id, "input": id, "tag": tag} for id, tag in [("one", "latest"), ("two", "no")]]
    workspace = container | {"image": IMAGE + ":{{ metadata.tag }}"}
    found = run(tmp_path, {"a": {"python": "keeper:answer"}}, cases=cases, workspace=workspace)
    assert said(found["a"]) == "kept\n"
    assert reps(tmp_path, "two")["a"]["failure"]["kind"] == "workspace"
    cases[1]["tag"] = ""
    with pytest.raises(fairsweep.InputError, match=r"workspace\.image.*not the name of an image"):
        run(tmp_path, {"a": shell("true")}, cases=cases, workspace=workspace)


def test_after_a_kill_no_container_is_left_and_the_journal_serves_the_call(
    tmp_path, container, provider, spawn
):
    """In process and then on Celery, with the network closed and no Python in the image."""
    write_files(tmp_path, {"gate/closed": ""})
    script = f"{ASK.strip()}; while [ -e {tmp_path}/gate/closed ]; do touch asked; sleep 0.1; done"
    models, workspace = {"adder": provider.model()}, container | {"mounts": ["gate"]}
    define(tmp_path, {"a": shell(script, model="adder")}, models=models, workspace=workspace)
    running = spawn("run", "benchmark.yaml", "--out", "out")
    wait_until(lambda: next(tmp_path.glob("fairsweep-*/*/*/asked"), None), "it has asked")
    running.process.kill()
    wait_until(lambda: not podman({}, "ps", "--all", "--quiet"), "its container is gone")
    (tmp_path / "gate/closed").unlink()
    assert spawn("resume", "out", "--workers", 1).process.wait(120) == 0
    assert '"5"' in said(reps(tmp_path)["a"])
    assert provider.billed == 1
    assert not podman({}, "ps", "--all", "--quiet")


def test_status_blames_the_machine_and_not_the_agent(tmp_path, container, spawn):
    define(tmp_path, {"a": shell("echo done")}, workspace=container, limits={"timeout_s": 4})

    def cause():
        with contextlib.suppress(fairsweep.InputError):
            return read_status(tmp_path / "out")

    async def main():
        async with room.Room("containers").taken(*room.capacity()):
            running = spawn("run", "benchmark.yaml", "--out", "out")
            wait_until(lambda: cause() and cause()["waiting_on"] == room.CROWDED, "it waits")
            assert "4,096 MB of memory" in cause()["waiting_detail"]
        return running

    assert asyncio.run(main()).process.wait(120) == 0
    assert said(reps(tmp_path)["a"]) == "done"
