import pytest

from lineage_audit.bench.truth import find_families, read_truth, with_twins
from lineage_audit.errors import AuditError

TRAIN, TEST = ["s/1.mp4", "s/2.mp4", "s/3.mp4"], ["a.mp4", "b.mp4", "c.mp4"]
HEADER = "test,relationship,kind,family,source\n"
CLEAN = HEADER + "a.mp4,copy,grey,f1,s/1.mp4|s/2.mp4\nb.mp4,same-scene,,f2,\n"


def read(tmp_path, text):
    (tmp_path / "truth.csv").write_bytes(text.encode())
    return read_truth(tmp_path / "truth.csv", TRAIN, TEST)


def test_a_table_from_a_spreadsheet_reads_like_a_clean_one(tmp_path):
    saved = (
        "\ufeffMy labels\r\n\r\nTest;Relationship;Kind;Family;Source\r\n"
        "b; Same scene ;;F2;\r\n;;;;\r\ntest\\a.mp4;COPY;Grey;F1;train/s/2.mp4 | 1.mp4\r\n"
    )
    truth = read(tmp_path, saved)
    assert truth == read(tmp_path, CLEAN)
    assert (truth["a.mp4"].sources, truth["b.mp4"].kind) == ({"s/1.mp4", "s/2.mp4"}, "same-scene")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("z.mp4,independent\ny.mp4,independent", r"no test clip.*z.mp4 \(line 2\), y.mp4 \(line 3\)"),
        ("a.mp4,copy,,,9.mp4", r"no train clip.*9.mp4 \(line 2\)"),
        ("a.mp4,leak,,,s/1.mp4", "line 2: the relationship is 'leak'"),
        ("a.mp4,copy", "line 2.*name its train clip"),
        ("a.mp4,independent,,,s/1.mp4", "line 2.*should be empty"),
        ("a.mp4,independent\na,nearby", "line 3.*another label"),
        (",independent", "line 2.*id is empty"),
        ("", "no rows"),
    ],
)
def test_faults_are_named(tmp_path, rows, message):
    with pytest.raises(AuditError, match=message):
        read(tmp_path, HEADER + rows)


def test_families_join_by_name_source_or_bytes(tmp_path):
    def count(rows, test_contents, train_contents):
        truth = with_twins(read(tmp_path, HEADER + rows), train_contents)
        return len(set(find_families(truth, test_contents).values()))

    apart = "a,copy,,,1\nb,copy,,,2\nc,independent"
    assert count(apart, {}, {}) == 3
    assert count(apart, {"a.mp4": "x", "c.mp4": "x"}, {}) == 2
    assert count(apart, {}, {"s/1.mp4": "x", "s/2.mp4": "x"}) == 2
    assert count("a,copy,,f,1\nb,copy,,g,1\nc,copy,,g,3", {}, {}) == 1
