"""These tests check the encodings, separators and quoting of text files."""

import pandas as pd
import pytest

from logreg.reading.formats import text as text_module
from tests.reading.helpers import (
    CLEAN_CSV,
    CSV_BODY,
    CSV_HEADER,
    EXPECTED,
    NAMES,
    ROWS,
    printed_notes,
    raises_user_error,
    read_file,
    table_values,
)


def test_a_clean_file_needs_no_notes():
    table = read_file(CLEAN_CSV)
    assert table_values(table) == EXPECTED
    assert table.notes == ()
    assert table.lines.tolist() == list(range(2, 42))
    assert (table.schema.layout.separator, table.schema.layout.header_row) == (",", 1)


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("utf-8", ["Genève", "東京", "Москва"]),
        ("utf-8-sig", ["Genève", "東京", "Москва"]),
        ("utf-16", ["Genève", "東京", "Москва"]),
        ("utf-32", ["Genève", "東京", "Москва"]),
        ("cp1252", ["Genève", "Zürich", "Köln"]),
        ("cp1251", ["Москва", "Казань", "Омск"]),
        ("cp1250", ["Łódź", "Kraków", "Gdańsk"]),
        ("cp932", ["東京", "大阪", "さいたま"]),
        ("gbk", ["北京", "上海", "广州"]),
    ],
)
def test_encodings(encoding, cities):
    text = "x,city\r\n" + "".join(f"{row / 7},{cities[row % 3]}\r\n" for row in range(30))
    assert table_values(read_file(text.encode(encoding)))["city"] == cities * 10


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(encoding):
    text = CSV_HEADER + CSV_BODY * 400 + "30,1.5,Zürich,no\n"
    assert "Zürich" in read_file(text.encode(encoding)).column("city").levels


def test_pounds_from_excel_on_windows():
    text = "x,price\n" + "".join(f"1,£{price}.50\n" for price in range(100, 200))
    assert table_values(read_file(text.encode("cp1252")))["price"] == [
        p + 0.5 for p in range(100, 200)
    ]


def test_a_long_preamble_does_not_hide_the_separator():
    preamble = "".join(f"Setting {n} is switched off\n" for n in range(40))
    assert table_values(read_file(preamble + CLEAN_CSV.replace(",", ";"))) == EXPECTED


def test_numbers_cut_at_their_decimal_commas_are_refused():
    with raises_user_error("--separator"):
        read_file("3,14 3,52\n2,94 2,63\n3,33 1,86\n")


def test_a_guessed_code_page_is_named():
    assert "cp1252" in printed_notes(
        read_file(CLEAN_CSV.replace("Lyon", "Zürich").encode("cp1252"))
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN_CSV.replace(",", "\t"),
        CLEAN_CSV.replace(",", ";"),
        CLEAN_CSV.replace(",", "|"),
        CLEAN_CSV.replace(",", " | "),
        CLEAN_CSV.replace(",", ", "),
        CLEAN_CSV.replace(",", ", ").replace("New York", '"New York"'),
        CLEAN_CSV.replace(",", "   ").replace("New York", '"New York"'),
        CLEAN_CSV.replace("New York", "'New York'"),
        CLEAN_CSV.replace(",", ";").replace(".", ","),
        CLEAN_CSV.replace("\n", "\r"),
        CLEAN_CSV.replace("\n", "\r\r\n"),
        CLEAN_CSV.replace("\n", ",\n"),
        CLEAN_CSV.replace("\n", ";;;;\n"),
        CLEAN_CSV.replace("Lyon", "Lyon\0", 1) + "\x1a",
        CLEAN_CSV.rstrip(),
        CSV_HEADER + CSV_BODY.replace("\n", ",\n"),
        CSV_HEADER.replace("\n", ",\n") + CSV_BODY,
        "sep=;\n" + CLEAN_CSV.replace(",", ";"),
        "```csv\n" + CLEAN_CSV + "```\n",
        pd.DataFrame(ROWS, columns=NAMES).to_csv(index=False, quoting=1),
    ],
    ids=lambda text: repr(text[:70]),
)
def test_dialects_of_the_same_file(text):
    assert table_values(read_file(text)) == EXPECTED


def test_aligned_columns():
    text = "  x      y\n" + "".join(f"{row:3} {row * row / 4:6.2f}\n" for row in range(1, 20))
    assert table_values(read_file(text))["y"] == [row * row / 4 for row in range(1, 20)]


def test_sentences_do_not_make_the_space_a_separator():
    text = "review text,stars\n" + "".join(f"it was really good,{row % 5}\n" for row in range(30))
    assert read_file(text).names == ["review text", "stars"]


def test_decimal_commas_without_a_header():
    assert table_values(read_file("1,5;2,25\n3,5;4,75\n0,5;6,5\n"))["x2"] == [2.25, 4.75, 6.5]


def test_a_given_separator_is_used():
    assert table_values(read_file(CLEAN_CSV.replace(",", "¦"), separator="¦")) == EXPECTED


@pytest.mark.parametrize("block", [50, 333, 1_000_000])
def test_lines_count_quoted_breaks_and_blank_lines_wherever_blocks_end(block, monkeypatch):
    for name in ("HEAD_CHARACTERS", "BLOCK_CHARACTERS"):
        monkeypatch.setattr(text_module, name, block)
    monkeypatch.setattr(text_module, "BLOCK_CHARACTERS_PER_COLUMN", 1)
    text, lines, remarks = "x,remark\n", [], []
    for row in range(300):
        if row % 47 == 5:
            text += "\n"
        remarks.append('a, "b"\nc\nd' if row % 31 == 7 else "fine")
        lines.append(text.count("\n") + 1)
        escaped = remarks[-1].replace('"', '""')
        text += f'{row / 2},"{escaped}"\n'
    table = read_file(text)
    assert table.lines.tolist() == lines
    assert table_values(table) == {"x": [row / 2 for row in range(300)], "remark": remarks}


@pytest.mark.parametrize("copies", [1, 100])
def test_a_stray_quote_swallows_no_rows(copies):
    with raises_user_error(f"quotation mark on line {40 * copies + 2} "):
        read_file(CSV_HEADER + CSV_BODY * copies + '1,2,Oslo,"no\n' + CSV_BODY)


def test_a_quote_inside_a_cell_is_just_a_character():
    assert '5" disk' in read_file(CLEAN_CSV + '1,2,5" disk,no\n' + CSV_BODY).column("city").levels


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b" \n,,\n\n", "empty"),
        (CSV_HEADER.encode(), "no rows"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "password"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a table"),
        (b"\xff\xd8\xff\xe0\x00\x10JFIF" + bytes(range(256)), "not a table"),
        (b"%PDF-1.7\n%\xe2\xe3\n1 0 obj\n", "not a table"),
        (b"PK\x03\x04broken", "damaged"),
        (b"<!DOCTYPE html>\n<html>\n<p>1,2</p>", "web page"),
        (b"# Created by Octave 8.4.0\n# name: X\n# type: matrix\n 1 2\n 3 4\n", "Octave"),
        (b"**COMPRESSED** **COMPRESSED** **COMPRESSED**", "CPORT"),
        ("".join(f'"{line}"\n' for line in CLEAN_CSV.splitlines()).encode(), "--separator"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_not_a_table_gets_a_specific_message(data, message):
    with raises_user_error(message):
        read_file(data)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoding": "klingon"}, "--encoding"),
        ({"encoding": "base64"}, "--encoding"),
        ({"encoding": "ascii"}, "--encoding"),
        ({"separator": ",,"}, "--separator"),
        ({"separator": ";"}, "--separator"),
        ({"header_row": 99}, "--header-row"),
        ({"sheet": "Data"}, "no sheet"),
    ],
)
def test_a_wrong_setting_names_its_option(settings, message):
    with raises_user_error(message):
        read_file(CLEAN_CSV.replace("Lyon", "Genève"), **settings)


@pytest.mark.parametrize("rows", ['1,2,",no\n3,4,",no\n', '1,2,Oslo,"\n3,4,Oslo,"\n'])
def test_ditto_marks_swallow_no_rows(rows):
    with raises_user_error("quotation mark on line 42 "):
        read_file(CLEAN_CSV + rows + CSV_BODY)


@pytest.mark.parametrize(
    ("header", "encoding"), [("Größe;Käufer", "cp1252"), ("Возраст;Покупка", "cp1251")]
)
def test_accents_in_the_header_alone(header, encoding):
    text = header + "".join(f"\n{n * 37 % 200};{n % 2}" for n in range(500))
    assert read_file(text.encode(encoding)).names == header.split(";")


def test_times_in_short_rows_do_not_make_the_space_a_separator():
    rows = (f"{n},2020-01-15 10:00:00,{n % 3}" + (",1" if n % 2 else "") for n in range(60))
    assert read_file("\n".join(["id,when,b,y", *rows])).names == ["id", "when", "b", "y"]
