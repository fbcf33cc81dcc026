import subprocess
import sys

from fairsweep_definitions.runtime.user_code import code_of, load_function
from tests.support.loading import refusal, write

AGENT = "from kit.words import WORD\n\ndef answer(request):\n    return WORD\n"


def project(folder, word):
    write(folder / "agent.py", AGENT)
    write(folder / "kit/words.py", f"WORD = {word!r}\n")
    return folder


def test_an_edit_to_an_imported_file_is_seen_at_once(tmp_path):
    first = load_function("agent:answer", project(tmp_path, "one"))
    assert load_function("agent:answer", tmp_path) is first
    assert load_function("agent:answer", project(tmp_path, "two"))(None) == "two"


def test_modules_of_one_name_in_two_folders_never_mix(tmp_path):
    folders = [project(tmp_path / word, word) for word in ("one", "two")]
    answers = [load_function("agent:answer", folder)(None) for folder in folders * 2]
    assert answers == ["one", "two", "one", "two"]
    assert "no module `agent`" in refusal(load_function, "agent:answer", tmp_path)


def test_code_is_the_local_files_that_the_module_imports_at_any_depth(tmp_path):
    write(tmp_path / "agent.py", "import json\ndef answer(request):\n    from kit import first\n")
    write(tmp_path / "kit/__init__.py", "")
    write(tmp_path / "kit/first.py", "from .second import name\nimport agent\n")
    write(tmp_path / "kit/second.py", "name = 1\n")
    write(tmp_path / "unrelated.py", "")
    files = ["agent.py", "kit/__init__.py", "kit/first.py", "kit/second.py"]
    assert sorted(code_of("agent:answer", tmp_path)) == files


def test_code_that_does_not_import_is_refused_with_the_cause(tmp_path):
    for source, expected in [
        ("def answer(:", "SyntaxError"),
        ("import not_installed", "not_installed"),
        ("raise SystemExit(1)", "SystemExit"),
        ("def answr(request): pass", "`answr`?"),
        ("answer = 1", "not a function"),
    ]:
        write(tmp_path / "agent.py", source)
        assert expected in refusal(load_function, "agent:answer", tmp_path)


def test_a_file_named_like_a_loaded_standard_module_is_refused(tmp_path):
    write(tmp_path / "types.py", "def answer(request): pass")
    assert "standard library" in refusal(load_function, "types:answer", tmp_path)


def test_a_scripts_own_function_is_found_and_identified_by_the_script(tmp_path):
    script = """\
from fairsweep_definitions.runtime.user_code import code_of, load_function, reference_to
def answer(request): pass
name = reference_to(answer)
print(name, load_function(name, ".") is answer, *code_of(name, "."))
"""
    write(tmp_path / "mine.py", script)
    for arguments, code in ((["mine.py"], "mine.py"), (["-c", script], "__main__:answer")):
        output = subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, text=True)
        assert output.split() == ["__main__:answer", "True", code]
