"""A suite's one table of arms against benchmarks, and what stands under it."""

from fairsweep import formats
from fairsweep.reducer.document import BenchmarkRow, ResultDocument
from fairsweep.reducer.overall_rows import OverallRow
from fairsweep.reports.view.blocks import (
    VERDICT_TONES,
    Block,
    Cell,
    Group,
    Paragraph,
    Row,
    Table,
    points_if_any,
)

_MOST_SENTENCES = 12


def overall_blocks(document: ResultDocument) -> list[Block]:
    if document.mock:
        return []
    ranked = {row.arm: row for row in document.overall}
    arms = ranked or dict.fromkeys(row.arm for row in document.arms if row.live)
    rows = [
        Row(
            arm,
            *(_score(each, arm) for each in document.benchmarks),
            *(_overall(ranked[arm]) if ranked else ()),
            formats.money(_spent(document, arm)),
            remarks=_lacking(ranked.get(arm)),
        )
        for arm in arms
    ]
    names = [each.benchmark for each in document.benchmarks]
    titles = [*names, *(("Overall", "95% interval") if ranked else ()), "Cost"]
    conclusions = formats.first_few(document.conclusions, _MOST_SENTENCES)
    return [Table(["Arm"], titles, rows), *points_if_any(conclusions)]


def benchmarks_table(document: ResultDocument) -> Table:
    rows = [
        Row(
            Cell(each.benchmark, run=each.result.run),
            each.check,
            f"{each.weight:g}",
            formats.count(each.result.provenance.cases),
            f"{each.result.tasks.done:,}/{each.result.tasks.planned:,}",
            formats.money(each.result.cost.total_usd),
            Cell(each.result.verdict, VERDICT_TONES[each.result.verdict]),
        )
        for each in document.benchmarks
    ]
    return Table(["Benchmark", "Check"], ["Weight", "Cases", "Tasks", "Cost"], rows, ["Verdict"])


def overall_sections(document: ResultDocument) -> list[Group]:
    method = (
        "A figure is the mean score on the benchmark's check, and the overall score is their"
        " weighted mean. An arm's cost is that of its answers, without judges."
    )
    blocks = overall_blocks(document)
    return [
        Group("Overall", blocks and [*blocks, Paragraph(method, aside=True)]),
        Group("Benchmarks", [benchmarks_table(document)]),
    ]


def _score(benchmark: BenchmarkRow, arm: str) -> str | Cell:
    if benchmark.result.verdict == "VOID":
        return Cell("VOID", "bad")
    rows = (row for row in benchmark.result.scores if row.check == benchmark.check)
    return formats.percent(next((row.mean for row in rows if row.arm == arm), None))


def _overall(row: OverallRow) -> tuple[str, str]:
    return formats.percent(row.score), formats.percent_range(row.interval)


def _lacking(row: OverallRow | None) -> list[Paragraph]:
    if row is None or not row.lacking:
        return []
    cases = formats.count(row.lacking, "case")
    return [Paragraph(f"{row.arm} lacks {cases}, which its interval lets go either way.", "warn")]


def _spent(document: ResultDocument, arm: str) -> float | None:
    rows = [row for row in document.arms if row.arm == arm]
    if not any(row.costed_answers for row in rows):
        return None
    return sum((row.cost_per_answer_usd or 0) * row.costed_answers for row in rows)
