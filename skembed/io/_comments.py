"""Take the comments out of a text file, and never a part of an id."""

import re

from skembed.io._headers import N_FIRST_ROWS, Layout, is_number

_QUOTED = r'(?<![^\s,;|])"[^"]*"'
_BETWEEN_CELLS = r"\s*[\t,;|]\s*"
_REMEDY = "Pass comment='#' if it is a comment, or comment=None if it is data."


def without_comments(text: str, comment: str, layout: Layout) -> str:
    """Blank the comments, so that line numbers stay. In an edge list one may follow a row."""
    marks = [mark for mark in ("#%" if comment == "auto" else [comment]) if mark in text]
    if not marks:
        return text
    # Comments are mostly at the top, and the pattern is slow.
    end = text.find("\n", max(map(text.rfind, marks))) + 1 or len(text)
    mark = "#" if comment == "auto" else re.escape(comment)
    start = r"(?:#|%(?![^\s%]))" if comment == "auto" else mark
    trailing = rf"|(?<![ \t])[ \t]+{mark}[ ].*" if layout.is_edge_list else ""
    pattern = re.compile(rf"({_QUOTED})|^[ \t]*{start}.*{trailing}", re.MULTILINE)
    stripped = pattern.sub(lambda match: match[1] or "", text[:end]) + text[end:]
    if comment == "auto" and (row := re.search(r"\S.*", stripped)):
        first_rows = stripped[row.start() : row.start() + 2**16].split("\n")[:N_FIRST_ROWS]
        rows = [_cells(line) for line in first_rows if line.strip()]
        for match in pattern.finditer(text, 0, end):
            if not match[1] and _may_be_data(match, rows, layout):
                line = text.count("\n", 0, match.start()) + 1
                raise ValueError(
                    f"{match[0].strip()[:80]!r} in line {line} may be a comment or data. {_REMEDY}"
                )
    return stripped


def _may_be_data(match: re.Match[str], rows: list[list[str]], layout: Layout) -> bool:
    before = match.string[match.string.rfind("\n", 0, match.start()) + 1 : match.start()]
    if before:  # "Store # 12" is an id only where a cell can hold spaces
        cells = re.split(_BETWEEN_CELLS, before)
        return len(cells) > 1 and not is_number(cells[-1])
    cells = _cells(match[0])
    if not re.match(r"#\w", cells[0]) or layout.is_header([cells[0][1:], *cells[1:]]):
        return False
    body = rows[1:] or rows  # the first may be a header
    fits = any(len(row) == len(cells) for row in body)
    return fits and not all(is_number(row[0]) for row in body)


def _cells(line: str) -> list[str]:
    """Split a line roughly, before the separator is known."""
    line = re.sub(_QUOTED, "_", line.strip())
    cells = re.split(_BETWEEN_CELLS, line)
    return cells if len(cells) > 1 else line.split()
