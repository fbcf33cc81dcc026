import json
import subprocess
import sys
import zipfile

import pytest

from fairsweep_definitions.data.answers import to_answer
from fairsweep_definitions.errors.limits import MAX_ANSWER_BYTES, MAX_DOCUMENT_BYTES, MEGABYTE
from tests.support.loading import cases_in, prepared, refusal, write

DEEP = "[" * 100_000 + "]" * 100_000
CAPPED = """\
import pathlib, resource, sys
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.loading.definition import load
from fairsweep_definitions.files.rows import read_rows
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_AS, (700 * 2**20, 700 * 2**20))
for path in pathlib.Path().iterdir():
    try:
        load(path) if path.suffix == ".toml" else list(read_rows(path))
    except InputError as error:
        print(path.name, "limit" in error.problem)
"""


def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path):
    laughs = [f"- &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(30)]
    write(tmp_path / "laughs.yaml", "\n".join(["- &a0 ha", *laughs]))
    write(tmp_path / "long-aliases.yaml", f"- &a {'x' * MEGABYTE}\n" + "- *a\n" * 5000)
    chain = [f"- &a{n + 1} [*a{n}]" for n in range(500)]
    write(tmp_path / "deep-aliases.yaml", "\n".join(["- &a0 ha", *chain]))
    write(tmp_path / "deep.yaml", DEEP)
    write(tmp_path / "deep.json", DEEP)
    write(tmp_path / "deep.jsonl", f'{{"input": {DEEP}}}')
    write(tmp_path / "deep.toml", f"name = {DEEP}")
    write(tmp_path / "dotted.toml", "a." * 100_000 + "a = 1")
    write(tmp_path / "open-quote.csv", 'input\n"' + ("x" * 1023 + "\n") * 17_000)
    for name in ("huge.jsonl", "huge.yaml"):
        with write(tmp_path / name, '{"input": "' + "x" * 5000).open("ab") as file:
            file.truncate(MAX_DOCUMENT_BYTES + 1)
    with zipfile.ZipFile(
        tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as bomb:
        bomb.writestr("xl/sharedStrings.xml", bytes(MAX_DOCUMENT_BYTES + 1))
    output = subprocess.check_output([sys.executable, "-c", CAPPED], cwd=tmp_path, text=True)
    assert sorted(output.splitlines()) == sorted(f"{file.name} True" for file in tmp_path.iterdir())


def test_a_case_far_larger_than_usual_loads_and_one_past_the_limit_does_not(tmp_path):
    assert len(cases_in(tmp_path, "c.csv", "input\n" + "x" * MEGABYTE)[0].input) == MEGABYTE
    content = json.dumps([{"input": "a", "context": ["x" * MEGABYTE] * 17}])
    assert "limit of 16 MB" in refusal(cases_in, tmp_path, "c.json", content)


def test_an_answer_past_a_limit_is_refused():
    looped = {}
    looped["self"] = looped
    large = "x" * (MAX_ANSWER_BYTES + 1)
    for answer in (large, {"metadata": {"log": large}}, {"metadata": looped}):
        with pytest.raises(ValueError, match="limit of"):
            to_answer(answer)


def test_a_matrix_is_counted_before_it_is_expanded(tmp_path):
    matrix = {f"params.p{n}": list(range(10)) for n in range(12)}
    arms = {"grid": {"constant": "", "matrix": matrix}}
    assert "limit of 1,000" in refusal(prepared, tmp_path, arms=arms)
