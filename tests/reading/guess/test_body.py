"""These tests check how the header and the data are found among titles, totals and footnotes."""

import pandas as pd
import pytest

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

AGE_TOTAL = sum(EXPECTED["age"])
INCOME_TOTAL = round(sum(EXPECTED["income"]), 2)


@pytest.mark.parametrize(
    "above",
    [
        "Customer export\n",
        "Customer export,,,\n,,,\n",
        "Customers, by city, 2024\n\n",
        "Exported:,2024-02-01,,\nRows:,40,,\nBy:,Sales,,\n",
        "Report,Churn,Year,2024\n\n",
        "# made by a script\n# a, b, c, d\n",
        "# a comment\n" * 200,
        "Exported by,Sales,,\n",
        "Customer export,,,2024-02-01\n",
        "Customer export,,Printed: today,\n",
        ",Customer export,,\n",
        "Customers, by city\n",
        "Person,,Outcome,\n\n",
        "2024\n",
    ],
    ids=lambda text: repr(text[:30]),
)
def test_lines_above_the_header(above):
    table = read_file(above + CLEAN_CSV)
    assert table_values(table) == EXPECTED
    assert table.schema.layout.header_row == above.count("\n") + 1
    assert "above the table" in printed_notes(table)


@pytest.mark.parametrize(
    "between",
    [
        "years,EUR,,\n",
        "(years),[€],(name),(yes/no)\n",
        "-,-,,\n",
        "Age,,Where do you live?,Did you leave?\n",
        "---,------,----,-----\n",
        "How old are you?,What do you earn?,Where do you live?,Did you leave?\n"
        + ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(4))
        + "\n",
    ],
)
def test_rows_between_header_and_data(between):
    table = read_file(CSV_HEADER + between + CSV_BODY)
    assert table_values(table) == EXPECTED
    assert "line" in printed_notes(table)


@pytest.mark.parametrize(
    "below",
    [
        f"Total,{INCOME_TOTAL},,\n",
        f",{INCOME_TOTAL},,\n",
        f"{AGE_TOTAL},{INCOME_TOTAL},,\n",
        f"{AGE_TOTAL},{INCOME_TOTAL},Total,\n",
        f",,,\nSumme,{INCOME_TOTAL},,\nMean,{INCOME_TOTAL / 40:.1f},,\n",
        f"{AGE_TOTAL / 40:.2f},{INCOME_TOTAL / 40:.2f},Average,\n",
        "\nSource: the sales office, 2024\n",
        "Figures are provisional,,,\n",
        "(40 rows)\n",
        "# end\n",
        ",,,\ncity,count,,\nLyon,12,,\nOslo,15,,\n",
        CSV_HEADER,
    ],
)
def test_lines_below_the_data(below):
    table = read_file(CLEAN_CSV + below)
    assert table_values(table) == EXPECTED
    assert "Skipped" in printed_notes(table)


def test_subtotals():
    text = "region,sales\nA,1\nA,2\nA Total,3\nB,5\nB,6\nB Total,11\nGrand Total,14\n"
    assert table_values(read_file(text)) == {"region": list("AABB"), "sales": [1, 2, 5, 6]}


@pytest.mark.parametrize(
    "text",
    [
        "name,age,score\nAnn,30,5\nBo,41,7\nCy,25,6\nDi,33,2\nEd,50,4\nMax,29,\n",
        "rating,price\nGood,5\nAverage,3\nPoor,1\nGood,6\nPoor,2\nAverage,4\n",
        "surgery,age\nTotal,70\nPartial,64\nTotal,58\nPartial,61\nPartial,80\nTotal,75\n",
        "x,y\n1,1\n1,0\n2,0\n4,1\n8,0\n16,1\n",
        "x,y\n1.5,a\n2.5,b\n3.5,a\n4.5,b\n5.5,a\n900,\n",
        "x,y,z\n1,2,a\n3,4,b\n5,6,a\n7,8,b\n9,1,a\n2,,\n",
        "x,y,z\n,,a\n3,4,b\n5,6,a\n7,8,b\n9,1,a\n2,3,b\n",
        "x,y,z\nNA,NA,NA\n3,4,b\n5,6,a\n7,8,b\n9,1,a\n2,3,b\n",
        "x,y,z\nunsure,unsure,a\n3,4,b\n5,6,a\n7,8,b\n9,1,a\n2,3,b\n",
        "tag,y\n#a,1\n#b,0\n#a,1\n#c,0\n#b,1\n#c,1\n",
    ],
)
def test_records_that_resemble_totals_or_units_stay(text):
    assert read_file(text).lines.tolist() == [2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    "text",
    [
        CSV_BODY,
        "NA,,Lyon,no\n" + CSV_BODY,
        "about 30,1200.5,Lyon,no\n" + CSV_BODY,
        "about 6.1,17.5\n5.5,9.1\n8.5,13.6\n7.0,11.8\n5.8,6.8\n",
        "0,1\n1,0\n1,1\n0,0\n",
        "1,2,3\n2,4,6\n3,6,9\n",
        "2001,5\n2002,7\n2003,6\n",
        "2000,yes\n3500,no\n1200,yes\n",
        "p,x,s\ne,x,y\ne,b,s\np,x,y\n",
    ],
    ids=lambda text: repr(text[:30]),
)
def test_no_header(text):
    table = read_file(text)
    assert table.names == [f"x{n + 1}" for n in range(len(table.names))]
    assert (table.row_count, table.schema.layout.header_row) == (text.count("\n"), 0)
    assert "--header-row" in printed_notes(table)


@pytest.mark.parametrize("title", ["Customer export", "# made by a script, today"])
def test_a_title_above_no_header(title):
    table = read_file(f"{title}\n{CSV_BODY}")
    assert list(table_values(table).values()) == list(EXPECTED.values())


@pytest.mark.parametrize(
    "text",
    [
        "country,2019,2020\nPeru,5.5,6\nChad,7,8.5\nFiji,1,2\n",
        "country,1/22/20,1/23/20\nPeru,5,6\nChad,7,8\nFiji,1,2\n",
        "0,1,2\n0.5,0.25,1\n0.75,0.5,0\n0.1,0.2,1\n",
        "400,410,420,label\n0.5,0.25,0.1,1\n0.75,0.5,0.2,0\n0.1,0.2,0.3,1\n",
        "colour,size,bought\nred,big,yes\nblue,small,no\nred,small,no\n",
        "length,spam\n5,spam\n7,ham\n9,spam\n",
        "kg,cm\n70,180\n60,165\n80,175\n",
        "#,score\n1,5\n2,7\n3,4\n",
        "1st try,2nd try\n1,5\n2,7\n3,4\n",
    ],
)
def test_unusual_headers(text):
    assert read_file(text).names == text.partition("\n")[0].split(",")


def test_details_as_wide_as_a_table_of_two_columns():
    table = read_file("Exported by,Sales\nRows,4\ndose,cured\n1,0\n2,0\n4,1\n8,1\n")
    assert table_values(table) == {"dose": [1, 2, 4, 8], "cured": [0, 0, 1, 1]}


@pytest.mark.parametrize("separator", [",", " "])
def test_numpy_writes_its_header_as_a_comment(separator):
    text = "# x,y\n1.5,0\n2.5,1\n3.5,1\n".replace(",", separator)
    assert table_values(read_file(text)) == {"x": [1.5, 2.5, 3.5], "y": [0, 1, 1]}


def test_the_header_row_can_be_given():
    assert read_file("a,b\n\nc,d\n1,2\n3,4\n", header_row=3).names == ["c", "d"]
    assert read_file("1,2\n3,4\n5,6\n", header_row=1).names == ["1", "2"]
    assert read_file(CLEAN_CSV, header_row=0).row_count == 41


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_r_writes_no_name_above_its_row_names(separator):
    lines = [separator.join(f'"{name}"' for name in NAMES)]
    lines += [
        separator.join([f'"{n + 1}"', str(age), str(income), f'"{city}"', f'"{churn}"'])
        for n, (age, income, city, churn) in enumerate(ROWS)
    ]
    table = read_file("\n".join(lines))
    assert table_values(table) == {"column 1": list(range(1, 41)), **EXPECTED}
    assert str(table.columns[0].exclusion.label()) == "it looks like row numbers"


def test_pandas_index():
    table = read_file(pd.DataFrame(ROWS, columns=NAMES).sample(frac=0.5, random_state=0).to_csv())
    assert table.names[1:] == NAMES
    assert [bool(column.exclusion) for column in table.columns] == [True] + [False] * 4


def test_names_are_unique_and_otherwise_as_typed():
    table = read_file('a,a,a (2),,<b>,![x](y),"two\nlines",\n' + "1,2,3,4,5,6,7,\n" * 3)
    assert table.names == ["a", "a (3)", "a (2)", "column 4", "<b>", "![x](y)", "two lines"]
    assert "“a (3)” and “column 4”" in printed_notes(table)


def test_empty_rows_and_comments_are_counted():
    table = read_file(CLEAN_CSV + ",,,\n\n# second day\n" + CSV_BODY + ",,,\n")
    assert table.row_count == 80
    assert "2 empty rows, on lines 42 and 85" in printed_notes(table)
    assert "1 row with a comment, on line 44" in printed_notes(table)


def test_short_rows_are_padded_and_counted():
    table = read_file(CLEAN_CSV + "30,1.5\n" + CSV_BODY)
    assert [column[40] for column in table_values(table).values()] == [30, 1.5, None, None]
    assert "1 row with fewer cells than the table's 4 columns, on line 42" in printed_notes(table)


@pytest.mark.parametrize("header", [CSV_HEADER, CSV_HEADER.replace("\n", ",\n")])
def test_a_shifted_row_is_skipped_and_counted(header):
    table = read_file(header + CSV_BODY + "30,1,200.5,Oslo,no\n" + CSV_BODY)
    assert table_values(table) == {name: values * 2 for name, values in EXPECTED.items()}
    assert "1 row with more cells than the table's 4 columns, on line 42" in printed_notes(table)


def test_unquoted_decimal_commas_are_refused():
    with raises_user_error("--separator"):
        read_file(CLEAN_CSV.replace(".", ","))


def test_a_second_table_is_refused():
    with raises_user_error("second table seems to start on line 44"):
        read_file(CLEAN_CSV + "\nScores\nname,score\n" + "".join(f"n{n},{n}\n" for n in range(40)))


@pytest.mark.parametrize("label", ["Total", "Sum", "All", "Both sexes"])
@pytest.mark.parametrize("order", [["sex", "town"], ["town", "sex"]])
def test_a_level_that_adds_up_the_others_is_skipped(label, order):
    counts = pd.DataFrame([[31, 52, 17], [44, 29, 80]], list("FM"), list("xyz"))
    counts.loc[label] = counts.sum()
    counts[label] = counts.sum(axis=1)
    long = counts.rename_axis(index="sex", columns="town").stack().rename("Freq").reset_index()
    table = read_file(long.sort_values(order).to_csv(index=False))
    assert sorted(table_values(table)["Freq"]) == [17, 29, 31, 44, 52, 80]
    assert "Skipped" in printed_notes(table)


def test_a_level_called_total_that_adds_nothing_up_is_kept():
    table = pd.DataFrame({"knee": ["None", "Total", "Partial"] * 4, "age": range(60, 72)})
    assert read_file(table.assign(fell=[0, 1, 1] * 4).to_csv(index=False)).row_count == 12


def test_an_arm_that_gets_both_treatments_is_kept():
    arms = pd.DataFrame({"arm": ["Diet", "Exercise", "Both"] * 8, "minutes": [30, 30, 60] * 8})
    assert read_file(arms.assign(loss=range(24)).to_csv(index=False)).row_count == 24
