"""Writes workbooks and archives with other tools, for the tests to read."""

import zipfile
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

__all__ = ["archive", "date", "datetime", "ods", "time", "timedelta", "xls", "xlsx"]

Rows = Sequence[Sequence[Any]]
FORMATS = {datetime: "d/m/yy h:mm", date: "d/m/yy", time: "h:mm", timedelta: "[h]:mm"}


def cells(rows: Rows) -> list[tuple[int, int, Any]]:
    return [(r, c, it) for r, row in enumerate(rows) for c, it in enumerate(row) if it is not None]


def xlsx(path: str, rows: Rows, date_1904: bool = False, **others: Rows) -> None:
    """A pair is a formula and its stored value. A sheet whose name begins with `_` is hidden."""
    import xlsxwriter

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with xlsxwriter.Workbook(path, {"date_1904": date_1904}) as book:
        formats = {kind: book.add_format({"num_format": text}) for kind, text in FORMATS.items()}
        for name, content in sorted({"main": rows, **others}.items()):
            sheet = book.add_worksheet(name)
            for row, column, value in cells(content):
                if isinstance(value, tuple):
                    sheet.write_formula(row, column, value[0], None, value[1])
                else:
                    sheet.write(row, column, value, formats.get(type(value)))
            if name == "main":
                sheet.activate()
            elif name.startswith("_"):
                sheet.hide()


def xls(path: str, rows: Rows, date_1904: bool = False) -> None:
    import xlwt

    book = xlwt.Workbook()
    book.dates_1904 = date_1904
    sheet = book.add_sheet("main")
    for row, column, value in cells(rows):
        style = xlwt.easyxf(num_format_str=FORMATS.get(type(value), "General"))
        sheet.write(row, column, value, style)
    book.save(path)


def ods(path: str, rows: Rows) -> None:
    from odf import opendocument, table, text

    def cell(value: Any) -> Any:
        if isinstance(value, bool):
            return table.TableCell(valuetype="boolean", booleanvalue=value)
        if isinstance(value, int | float):
            return table.TableCell(valuetype="float", value=value)
        if isinstance(value, date):
            return table.TableCell(valuetype="date", datevalue=value.isoformat())
        if isinstance(value, time):
            return table.TableCell(valuetype="time", timevalue=value.strftime("PT%HH%MM%SS"))
        if value is None:
            return table.TableCell()
        written = table.TableCell(valuetype="string")
        written.addElement(text.P(text=value))
        return written

    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="main")
    for values in rows:
        row = table.TableRow()
        for value in values or [None]:
            row.addElement(cell(value))
        sheet.addElement(row)
    book.spreadsheet.addElement(sheet)
    book.save(path)


def archive(path: str, members: dict[str, str | bytes]) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
