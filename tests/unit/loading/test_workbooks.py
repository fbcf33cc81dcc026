import datetime
import re
import zipfile

import openpyxl
import pytest

from fairsweep_definitions.files.workbooks import cell_text
from tests.support.loading import cases_in, prepared, refusal

DAY = datetime.datetime(2024, 3, 5)


def save(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return workbook


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (42.0, "General", "42"),
        (0.1 + 0.2, "General", "0.3"),
        (0.00001, "General", "0.00001"),
        (1.1, "0.00", "1.10"),
        (7, "000", "007"),
        (-1234.5, "#,##0.00", "-1,234.50"),
        (0.125, "0.0%", "12.5%"),
        (5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "$5.00"),
        (True, "General", "TRUE"),
        (DAY, "yyyy-mm-dd h:mm:ss", "2024-03-05"),
        (DAY, "dd/mm/yyyy", "05/03/2024"),
        (DAY, "[$-409]mmmm\\ d\\,\\ yyyy;@", "March 5, 2024"),
        (DAY.replace(hour=9), "m/d/yy h:mm", "2024-03-05 09:00:00"),
        (datetime.time(12, 30), "h:mm", "12:30"),
    ],
)
def test_a_typed_cell_is_read_as_the_sheet_shows_it(value, number_format, text):
    assert cell_text(value, number_format) == text


def test_the_cases_are_found_past_a_cover_sheet_a_title_and_gaps(tmp_path):
    rows = [["Spring"], [], [None, "ID", "Question", "Answer"], [None, 1, "a", DAY.date()], []]
    save(tmp_path / "c.xlsx", Cover=[["Read me"]], Cases=[*rows, [None, 2.0, "b"]])
    cases = prepared(tmp_path, cases="c.xlsx").cases
    found = [(case.id, case.expected, case.metadata) for case in cases]
    assert found == [("1", "2024-03-05", {}), ("2", None, {})]


def test_a_date_in_the_readers_own_order_earns_a_warning(tmp_path):
    workbook = save(tmp_path / "c.xlsx", Cases=[["input", "expected"], ["a", DAY]])
    workbook["Cases"]["B2"].number_format = "mm-dd-yy"
    workbook.save(tmp_path / "c.xlsx")
    benchmark = prepared(tmp_path, cases="c.xlsx")
    assert benchmark.cases[0].expected == "2024-03-05"
    assert "cell B2 holds a date" in benchmark.plan.warnings[0]


def test_a_second_sheet_of_cases_is_refused_until_one_is_chosen(tmp_path):
    save(tmp_path / "c.xlsx", Train=[["input"], ["a"]], Test=[["input"], ["b"]])
    assert "sheet: Test" in refusal(prepared, tmp_path, cases="c.xlsx")
    assert prepared(tmp_path, cases={"path": "c.xlsx", "sheet": "Test"}).cases[0].input == "b"
    assert "`Test`?" in refusal(prepared, tmp_path, cases={"path": "c.xlsx", "sheet": "Tset"})


def test_a_formula_gives_its_stored_value_and_is_refused_without_one(tmp_path):
    save(tmp_path / "c.xlsx", Cases=[["input", "expected"], ["a", "=1+1"]])
    assert "cell B2: the formula `=1+1`" in refusal(prepared, tmp_path, cases="c.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "c.xlsx") as old,
        zipfile.ZipFile(tmp_path / "d.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>2</v>", old.read(name)))
    assert prepared(tmp_path, cases="d.xlsx").cases[0].expected == "2"


def test_a_file_that_is_no_workbook_is_refused(tmp_path):
    assert "not a readable xlsx" in refusal(cases_in, tmp_path, "c.xlsx", "input\na\n")
