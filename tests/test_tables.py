import json

import pytest

from lineage_audit import tables
from lineage_audit.errors import AuditError
from lineage_audit.tables import MissingColumnsError, read_lines, read_table

COLUMNS = [("test", "clip"), "score"]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return save


def scores(path):
    return {row["test"]: row.number("score") for row in read_table(path, COLUMNS).rows}


@pytest.mark.parametrize(
    "text",
    [
        "test,score\na b.mp4,0.5\né.mp4,1200\n",
        "\ufeffTest, Score \r\na b.mp4, 0.5\r\n\r\n,\r\né.mp4,1.2e3",
        "test,score\ra b.mp4,0.5\ré.mp4,1200\r",
        "Scores; run 3, final\n\nCLIP;score;\na b.mp4;0,5;\né.mp4;1.200;\n",
        "test;score\na b.mp4;０，５\né.mp4;1\xa0200,0\n",
        "sep=;\ntest;score\na b.mp4;0,5\né.mp4;1.200,0\n",
        'score\ttest\n0.5\t"a b.mp4"\n1,200\té.mp4\n',
        ',test,score\n0,a b.mp4,"0,5"\n1,é.mp4,1200\n',
        '[{"test": "a b.mp4", "Score": 0.5}, {"score": "1200", "test": "é.mp4"}]',
        '{"version": 1, "clips": [{"clip": "a b.mp4", "score": 0.5}, {"clip": "é.mp4", "score": 1200}]}',
        '{"a b.mp4": 0.5, "é.mp4": 1200}',
        '{"a b.mp4": {"score": 0.5},\n"é.mp4": {"score": 1200}}',
        '\ufeff{"test": "a b.mp4", "score": 0.5}\r\n\r\n{"test": "é.mp4", "score": 1200}\r\n',
    ],
)
def test_every_way_of_saving_gives_the_same_rows(saved, text):
    assert scores(saved(text)) == {"a b.mp4": 0.5, "é.mp4": 1200}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("test,score\na,1.234", 1.234),
        ("test;score\na;1,234", 1.234),
        ('{"test": "a", "score": 1.234}', 1.234),
    ],
)
def test_three_decimals_are_not_thousands(saved, text, value):
    assert scores(saved(text)) == {"a": value}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("test,value\na,1\n", r"no column is named score \(found: test, value\)"),
        ("test,score\na,1\n\nb,high\n", "line 4: score should be a number, but is 'high'"),
        ("test,score\na,nan\n", "line 2: score should be a number"),
        ("test,score\na\n", "line 2: score should be a number, but is empty"),
        ("test,score\na,0,5\n", "line 2: 3 cells under 2 columns"),
        ('test,score\na,"1,234"\n', "line 2: score is '1,234', which reads two ways"),
        ('test,score\n"a,1\nb,2\n', "line 2: .*check the quotes"),
        ("test,score,Score\na,1,2\n", "two columns are named score"),
        ('{"test": "a", "score": 1}\n{"test": "b", }\n', "line 2: invalid JSON"),
        ('[{"test": "a", "score": 1}, {"test": "b"}]', "entry 2: score"),
        ('// exported\n[{"test": "a", "score": 1}]', "line 1: remove the comment"),
        ("[" * 100_000, "nested too deeply"),
        ("test,score\n".encode("utf-16"), "save it as UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_name_the_file_the_line_and_the_cause(saved, text, message):
    with pytest.raises(AuditError, match=f"table.csv.*{message}"):
        scores(saved(text))


def test_a_missing_header_can_be_told_from_other_errors(saved):
    with pytest.raises(MissingColumnsError):
        read_table(saved("a.mp4 1\n"), ["path"])


def test_an_oversized_file_is_refused(saved, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 5)
    with pytest.raises(AuditError, match="larger than"):
        scores(saved("test,score\n"))


def test_lines_keep_their_numbers_and_any_bytes(saved):
    rows = read_lines(saved(b"\xef\xbb\xbfa.mp4 1\r\n\r\n\xff.mp4\r\n")).rows
    assert [(row.line, row["line"]) for row in rows] == [(1, "a.mp4 1"), (3, "\udcff.mp4")]


def test_dropping_rows_leaves_the_rest_as_it_was(saved):
    table = read_table(saved('\ufeffTitle\r\nTest; Score\r\n"a\r\nb";1\r\n\r\nc; 2,0\r\n'), COLUMNS)
    assert table.without(table.rows[:1]) == "\ufeffTitle\r\nTest; Score\r\n\r\nc; 2,0\r\n"


def test_dropping_entries_keeps_json_valid(saved):
    table = read_table(
        saved('{"v": 1, "clips": [{"test": "a", "score": 1}, {"test": "b", "score": 2}]}'), COLUMNS
    )
    assert json.loads(table.without(table.rows[1:])) == {"v": 1, "clips": [{"test": "a", "score": 1}]}
