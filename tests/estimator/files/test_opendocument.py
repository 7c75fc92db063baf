from zipfile import ZipFile

from estimator import read_table

MANIFEST = (
    '<manifest:manifest xmlns:manifest="urn:oasis:names:tc:opendocument:xmlns:manifest:1.0"/>'
)
SPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "table", "text")
)
COVERED = "<table:covered-table-cell/>"


def cell(text, rows=1):
    attributes = f'office:value-type="string" table:number-rows-spanned="{rows}"'
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


def row(*cells, times=1):
    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    opening = f'<table:table-row table:number-rows-repeated="{times}">'
    return f"{opening}{margin}{''.join(cells)}</table:table-row>"


def test_a_merged_cell_counts_in_each_of_its_rows(tmp_path):
    rows = [
        row(times=2),
        row(cell("site"), cell("cheated")),
        row(cell("north", rows=3), cell("yes")),
        row(COVERED, cell("no"), times=2),
        row(cell("south", rows=2), cell("no")),
        row(COVERED, cell("yes")),
        row("<table:table-cell/>", cell("yes")),
    ]
    sheet = f'<table:table table:name="Answers">{"".join(rows)}</table:table>'
    body = f"<office:body><office:spreadsheet>{sheet}</office:spreadsheet></office:body>"
    with ZipFile(tmp_path / "merged.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", MANIFEST)
        archive.writestr(
            "content.xml", f"<office:document-content {SPACES}>{body}</office:document-content>"
        )
    data = read_table(tmp_path / "merged.ods", ["site", "cheated"])
    assert list(data["site"].fillna("")) == ["north"] * 3 + ["south"] * 2 + [""]
    assert list(data["cheated"]) == ["yes", "no", "no", "no", "yes", "yes"]
