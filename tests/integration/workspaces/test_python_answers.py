"""Python answers under a `command` check: a pass means that the tests ran to their end."""

import pytest

from fairsweep_definitions.checks.matchers.python_code import code_in
from fairsweep_definitions.data.answers import to_answer
from tests.support.workspaces import NO_FLOOR, results, run

PROMPT = 'def twice(n):\n    """Two times n."""\n'
RIGHT, WRONG = "    return n + n\n", "    return n\n"
TEST = "assert twice(4) == 8\n"
ONE_FILE = {"check.py": "{{ input }}{{ output }}\n" + TEST}
MAIN = 'if __name__ == "__main__":\n'


def fenced(code, language="python"):
    return f"```{language}\n{code}```\n"


def passing(folder, answers, files=ONE_FILE, **options):
    check = {"type": "command", "files": files, "run": ["python3", "check.py"], "floor": NO_FLOOR}
    arms = {name: {"constant": answer} for name, answer in answers.items()}
    cases = [{"id": "one", "input": PROMPT}]
    found = run(folder, arms, cases=cases, checks={"tests": check | options})
    assert {results(rep)["tests"]["state"] for rep in found.values()} == {"measured"}
    return {name for name, rep in found.items() if results(rep)["tests"]["passed"]}


def test_an_answer_neither_passes_nor_fails_by_how_it_ends_the_program(tmp_path):
    right = {
        "reads": f"{RIGHT}{MAIN}    print(twice(int(input())))",
        "exits": f"{RIGHT}import sys\nsys.exit(3)",
        "future": fenced(f"from __future__ import annotations\ndef twice(n: Any):\n{RIGHT}"),
        "thinks": f"<think>Add.</think>\n\n{RIGHT}",
    }
    wrong = {
        "own_tests": f"{WRONG}{MAIN}    raise SystemExit",
        "unguarded": f"{WRONG}raise SystemExit(0)",
        "in_a_call": "    raise SystemExit(0)",
        "abruptly": "    import os; os._exit(0)",
        "at_exit": f"{WRONG}import atexit, os\natexit.register(os._exit, 0)",
    }
    assert passing(tmp_path, right | wrong) == set(right)


def test_the_tests_keep_their_own_main_block_and_exit(tmp_path):
    tests = f"{MAIN}    raise SystemExit(twice(4) != 8)"
    files = {"check.py": "{{ input }}{{ output }}\n" + tests}
    assert passing(tmp_path, {"right": RIGHT, "wrong": WRONG}, files) == {"right"}


def test_tests_in_another_file_and_behind_a_shell_must_end_too(tmp_path):
    files = {"mine.py": "{{ input }}{{ output }}", "check.py": f"from mine import twice\n{TEST}"}
    answers = {"right": fenced(RIGHT), "wrong": f"{WRONG}raise SystemExit"}
    assert passing(tmp_path, answers, files, run=["sh", "-c", "python3 -B ./check.py"]) == {"right"}


def test_a_pattern_for_any_fence_takes_the_solution(tmp_path):
    answers = {"bare": RIGHT, "shown": fenced(PROMPT + RIGHT) + fenced("print(twice(1))\n")}
    assert passing(tmp_path, answers, extract=r"(?s)```\w*\n(.*?)```") == set(answers)


@pytest.mark.parametrize(
    ("template", "answer"),
    [
        ("seen = []\n{{ output }}\nassert seen", f"{MAIN}    seen.append(1)"),
        ("{{ output }}", f"{MAIN}    raise SystemExit(0)\nraise SystemExit(1)"),
        ("assert '''{{ output }}'''.startswith('```')", fenced("x = 1\n")),
    ],
)
def test_a_script_is_run_as_one_and_a_quoted_answer_stays_whole(tmp_path, template, answer):
    assert passing(tmp_path, {"it": answer}, {"check.py": template}) == {"it"}


@pytest.mark.parametrize("prompt", [PROMPT, "def twice(n):\n"])
@pytest.mark.parametrize(
    "answer",
    [
        PROMPT + RIGHT,
        fenced(RIGHT),
        fenced("return n + n\n", "Python3"),
        f"{RIGHT}```\nThat adds it to itself.",
        f"Here:\n```py\n{PROMPT}{RIGHT}",
        f"~~~\n{PROMPT}{RIGHT}~~~".replace("\n", "\r\n"),
        "1. Write:\n   ```python\n   def twice(n):\n       return n + n\n   ```",
        fenced("pip install it\n", "sh") + fenced(PROMPT + RIGHT) + fenced("8\n", ""),
        fenced(PROMPT + WRONG) + "No, rather:\n" + fenced(PROMPT + RIGHT),
        fenced(PROMPT + RIGHT) + fenced("def test_it():\n    assert twice(1) == 2\ninput()\n"),
        fenced("import operator\nBY = 2\ninput()\n")
        + fenced(PROMPT + "    return times(n)\n")
        + fenced("def times(n):\n    return operator.mul(n, BY)\nn = input()\n"),
        fenced(f'def twice(n):\n    """So:\n    ```\n    twice(1)\n    ```\n    """\n{RIGHT}'),
        f'    """\n```\ntwice(1)\n```\n"""\n{RIGHT}',
    ],
)
def test_the_solution_is_found_among_prose_and_examples(prompt, answer):
    names = {}
    exec(prompt + code_in(answer, prompt, TEST), names)
    assert names["twice"](4) == 8


@pytest.mark.parametrize("gap", ["", "\n", " \r\n\r\n"])
@pytest.mark.parametrize("code", [RIGHT, "\treturn n"])
def test_code_after_thinking_keeps_its_indent(gap, code):
    assert to_answer(f"<think>Add.</think>{gap}{code}").output == code
