"""Finding the Python in an answer: bare, or in fenced blocks among prose and examples."""

import ast
import io
import re
import textwrap
import tokenize
import warnings
from collections.abc import Iterator
from typing import NamedTuple

_FILE = "<answer>"
_FENCE = re.compile(r"(?P<indent>[ \t]*)(?P<mark>`{3,}|~{3,})[ \t]*(?P<language>[^\s`]*)[^`]*")
_PYTHON = re.compile(r"(?:python|py)[\d.]*(?::.*)?|", re.IGNORECASE)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_INDENT = "    "

# What the compiler thinks of an answer's style is not for the user's terminal.
warnings.filterwarnings("ignore", module=_FILE)


class _Block(NamedTuple):
    """Code that compiles after the prompt. It `continues` the prompt's last statement, or not."""

    code: str
    statements: list[ast.stmt]
    continues: bool


def stands_as_code(name: str, source: str) -> bool:
    """Whether the name is in the source as code, and not in a string or a comment."""
    try:
        tokens = tokenize.generate_tokens(io.StringIO(source).readline)
        return any(token.type == tokenize.NAME and name in token.string for token in tokens)
    except (tokenize.TokenError, SyntaxError, ValueError):
        return False


def code_in(answer: str, prompt: str, tests: str) -> str:
    """The code that is to follow `prompt` in a file. An answer with none is left as it is."""
    if _statements(prompt + answer) is not None:
        return answer
    fenced = list(_fenced(answer))
    blocks = [block for code in fenced or [answer] if (block := _fitted(code, prompt))]
    if not blocks:
        return max(fenced, key=len, default=answer)
    tested = set(re.findall(r"\w+", tests)) - set(re.findall(r"\b(?:def|class) (\w+)", tests))
    solving = [block for block in blocks if _functions(block) & tested]
    solving = solving or [block for block in blocks if block.continues]
    # A later version replaces an earlier one.
    solution = solving[-1] if solving else max(blocks, key=lambda block: len(block.code))
    helpers = _helpers(solution, [block for block in blocks if block is not solution])
    # A block that closes the prompt's function has to come straight after it.
    is_first = solution.continues or solution.code.startswith(_INDENT)
    return "\n".join([solution.code, *helpers] if is_first else [*helpers, solution.code])


def _fenced(answer: str) -> Iterator[str]:
    """The blocks that may be Python. The last may lack its end, and the first its start."""
    opening: re.Match[str] | None = None
    lines: list[str] = []
    fences = 0
    for line in answer.split("\n"):
        fence = _FENCE.fullmatch(line)
        if fence and opening is None:
            if not (fences or fence["language"]) and "".join(lines).startswith((" ", "\t")):
                yield "\n".join(lines)
            opening, lines, fences = fence, [], fences + 1
        elif fence and opening and _closes(fence, opening):
            if _PYTHON.fullmatch(opening["language"]):
                yield "\n".join(lines)
            opening, lines = None, []
        else:
            lines.append(line.removeprefix(opening["indent"]) if opening else line)
    if opening and _PYTHON.fullmatch(opening["language"]):
        yield "\n".join(lines)


def _closes(fence: re.Match[str], opening: re.Match[str]) -> bool:
    """One that is indented further is in a docstring."""
    is_level = len(fence["indent"]) < len(opening["indent"]) + len(_INDENT)
    return is_level and not fence["language"] and fence["mark"].startswith(opening["mark"])


def _fitted(code: str, prompt: str) -> _Block | None:
    """The code as it is, or after closing the prompt's bare signature, or as that one's body."""
    lines = prompt.count("\n")
    forms = [code, f"\n{code}", f"{_INDENT}pass\n{code}", textwrap.indent(code, _INDENT)]
    for form in forms if code.strip() else ():
        if (whole := _statements(prompt + form)) is not None:
            own = [each for each in whole if (each.end_lineno or 0) > lines]
            is_body = bool(own) and own[0].lineno <= lines and form != forms[2]
            return _Block(form, own[1:] if form == forms[2] else own, is_body)
    return None


def _statements(source: str) -> list[ast.stmt] | None:
    try:
        tree = ast.parse(source, _FILE)
        # The parser alone lets a `return` stand outside a function.
        placed = [each for each in tree.body if not isinstance(each, ast.ImportFrom)]
        compile(ast.Module(placed, []), _FILE, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return tree.body


def _functions(block: _Block) -> set[str]:
    return {
        name
        for each in block.statements
        if isinstance(each, _DEFINITIONS) or isinstance(getattr(each, "value", None), ast.Lambda)
        for name in _defined_by(each)
    }


def _defined_by(statement: ast.AST) -> set[str]:
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(each.asname or each.name).partition(".")[0] for each in statement.names}
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        return _names([statement], ast.Store)
    return set()


def _names(statements: list[ast.stmt], use: type[ast.expr_context]) -> set[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, use)}


def _lacking(statements: list[ast.stmt]) -> set[str]:
    """The names that they read and do not bind."""
    bound = _names(statements, ast.Store)
    for node in (node for statement in statements for node in ast.walk(statement)):
        bound |= {node.arg} if isinstance(node, ast.arg) else _defined_by(node)
    return _names(statements, ast.Load) - bound


def _helpers(solution: _Block, others: list[_Block]) -> list[str]:
    """The imports, constants and functions of other blocks that the solution needs."""
    offered = [statement for block in others for statement in block.statements]
    places = {name: place for place, each in enumerate(offered) for name in _defined_by(each)}
    for own in solution.statements:
        for name in _defined_by(own):
            places.pop(name, None)
    taken: set[int] = set()
    needed = _lacking(solution.statements)
    while more := {places[name] for name in needed & places.keys()} - taken:
        taken |= more
        needed = {name for place in more for name in _lacking([offered[place]])}
    return [ast.unparse(offered[place]) for place in sorted(taken)]
