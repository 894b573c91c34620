"""Users' tables and feature files: what reads the same, and what is refused."""

import csv
import io
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

import zsl
from zsl.app.files import cells
from zsl.app.files.features import Features, read_features, write_features, write_table
from zsl.app.names.embedding import read_descriptions
from zsl.app.tables.pairing import read_training
from zsl.app.tables.reading import read_classes
from zsl.disk.cell_text import as_text, csv_text, from_text

NAMES = ["NA", "007", "Grèbe, huppé", "zebra"]
VALUES = [[0.5, 1, 1200.5], [1.25, 0, 3], [-2.5, 1, 40], [3.125, 1, 300]]
TABLE = pd.DataFrame(VALUES, pd.Index(NAMES, name="class"), ["size", "striped", "weight"], float)
CLEAN = TABLE.to_csv(lineterminator="\n")
GERMAN = TABLE.to_csv(sep=";", decimal=",", lineterminator="\n")
SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n") + ",,,\n  \n",
    "title": "Birds, 2024\nExported by,me\n\n" + CLEAN,
    "padded title": "Birds,,,\n,,,\n" + CLEAN,
    "spaces": ' class , size , striped , weight\nNA , .5 , 1 , 1200.5\n "007" , 1.25 , 0 , 3 \n'
    ' "Grèbe, huppé" , -2.5 , 1 , 40\n zebra , 3.125 , 1 , 300\n',
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "quoted": TABLE.to_csv(quoting=csv.QUOTE_ALL),
    "tabs": TABLE.to_csv(sep="\t"),
    "semicolons": TABLE.to_csv(sep=";"),
    "decimal commas": GERMAN,
    "all at once": "\ufeffsep=;\r\nVögel, 2024\r\n" + GERMAN.replace("\n", "\r\n;;;\r\n"),
    "tabs and decimal commas": TABLE.to_csv(sep="\t", decimal=","),
    "words for 0 and 1": TABLE.assign(striped=["yes", "FALSE", "True", "Yes"]).to_csv(),
    "typeset minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "notes": TABLE.assign(Notes=["a; b", "", "two\nlines", "4"]).to_csv(),
    "unnamed first column": TABLE.rename_axis(None).to_csv(),
    "row numbers first": TABLE.reset_index().to_csv(),
    "class last": TABLE.reset_index().iloc[:, [1, 2, 3, 0]].to_csv(index=False),
}
REFUSED = {
    CLEAN.replace("1.25", "big"): "row 3, column 'size' holds 'big'",
    "Title\n\n" + CLEAN.replace("1.25", "inf"): "row 5, column 'size' holds 'inf'",
    CLEAN + " Zebra,1,1,1\n": "'Zebra' appears twice, in rows 5 and 6",
    "\n" + CLEAN.replace("zebra", "\n"): "row 7 has no class name",
    CLEAN[:-12]: "row 5 has 2 cell.*cut short",
    CLEAN.replace('"', ""): "row 4 has 5 cell",
    CLEAN.replace("\n", ",\n").replace("3.0,", "3.0,9"): "row 3 has 5 cell",
    CLEAN.replace("weight", "Size"): "names two columns 'size'",
    CLEAN.replace("striped", ""): "gives column 3 no name",
    "1,0.5,3\n2,0.25,7\n": "no header above it",
    CLEAN + "Total,2.375,3,1543.5\n": "row 6 is a total",
    GERMAN.replace("1200,5", "1.200"): "use one decimal mark",
    GERMAN.replace("1200,5", "1.200,5"): "without thousands separators",
    'class,a\nx,"1,200"\ny,3\n': "fraction or thousands",
    "class;a\nx;1.200\ny;3\n": "fraction or thousands",
    "class,a\n": "no rows",
    "": "is empty",
}


@pytest.fixture
def written(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize("form", SAME)
def test_untidy_tables_read_as_the_clean_one(written, monkeypatch, form, fast):
    if fast:
        monkeypatch.setattr(cells, "_ARROW_FROM_BYTES", 0)
    pd.testing.assert_frame_equal(read_classes(written(SAME[form])), TABLE)


@pytest.mark.parametrize(("text", "message"), REFUSED.items(), ids=list(REFUSED.values()))
def test_a_fault_is_named(written, text, message):
    with pytest.raises(ValueError, match=f"table.csv.*{message}"):
        read_classes(written(text))


def test_rows_too_long_for_one_cell_still_find_their_separator(written):
    wide = pd.DataFrame(np.random.default_rng(0).random((2, 8000)), ["a", "b"]).add_prefix("f")
    assert np.array_equal(read_classes(written(wide.to_csv())), wide)


@pytest.mark.parametrize("header", ["bird,0,1,2", "bird,2,0,1", "bird,400,410,450", "class,9,1,5"])
def test_numbers_can_name_columns(written, header):
    table = read_classes(written(f"{header}\njay,1,0,1\n"))
    assert list(table.columns) == header.split(",")[1:]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
@pytest.mark.parametrize("text", [CLEAN, GERMAN, SAME["tabs"]])
def test_the_encodings_that_excel_writes(tmp_path, text, encoding):
    (tmp_path / "t.txt").write_bytes(text.encode(encoding))
    pd.testing.assert_frame_equal(read_classes(tmp_path / "t.txt"), TABLE)


def test_workbooks_and_parquet(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx", engine="openpyxl") as book:
        pd.DataFrame({"About": ["birds"]}).to_excel(book, sheet_name="cover", index=False)
        TABLE.astype({"striped": bool}).to_excel(book, sheet_name="data", startrow=2, startcol=1)
    with pytest.warns(UserWarning, match="only 'data' is read"):
        pd.testing.assert_frame_equal(read_classes(tmp_path / "t.xlsx"), TABLE)
    mixed = TABLE.astype({"size": "float16", "striped": bool})
    for table in mixed, TABLE.rename_axis(None), TABLE.reset_index().set_axis([7, 3, 9, 1]):
        table.to_parquet(tmp_path / "t.parquet")
        pd.testing.assert_frame_equal(read_classes(tmp_path / "t.parquet"), TABLE)


@pytest.mark.parametrize(("name", "row"), [("t.xlsx", 5), ("t.parquet", 2)])
def test_an_empty_cell_is_found_in_typed_tables(tmp_path, name, row):
    table = TABLE.replace(1.25, np.nan)
    table.to_excel(tmp_path / "t.xlsx", startrow=2, engine="openpyxl")
    table.to_parquet(tmp_path / "t.parquet")
    with pytest.raises(ValueError, match=f"row {row}, column 'size' is empty"):
        read_features(tmp_path / name)


def test_limits(written, monkeypatch):
    with pytest.raises(ValueError, match="20,001 columns; the limit"):
        read_classes(written("class," + ",".join(f"a{n}" for n in range(20_000)) + "\n"))
    monkeypatch.setattr(cells, "MAX_BYTES", 10)
    with pytest.raises(ValueError, match="bytes; the limit for a table is 10"):
        read_classes(written(CLEAN))


def test_names_stay_text_and_come_back(tmp_path):
    names = [*NAMES, "=1+1", "@x", "-cmd", "+a", "'=b", "'tis", "-1", 'say "hi"']
    table = pd.DataFrame({"class": names, "=a": -np.arange(len(names), dtype=float)})
    rows = list(csv.reader(io.StringIO(csv_text(table))))
    assert rows[0] == ["class", "'=a"]
    assert [row[0] for row in rows[1:9]] == [*NAMES, "'=1+1", "'@x", "'-cmd", "'+a"]
    assert rows[2][1] == "-1.0"
    for name in "t.csv", "t.tsv", "t.parquet":
        write_table(table, tmp_path / name)
        pd.testing.assert_frame_equal(read_classes(tmp_path / name).reset_index(), table)


@pytest.mark.parametrize("separator", ",\t")
def test_a_line_break_in_a_name_starts_no_row(separator):
    names = ["a\r=1+1.jpg", "b\n=2", 'c"\r\n@d', "e"]
    text = csv_text(pd.DataFrame({"id": names, "f": 1}), separator=separator)
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    assert rows == [["id", "f"], *([name, "1"] for name in names)]
    assert text.endswith(f"\ne{separator}1\n")


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text("'=+-@1. a", max_size=5).map(str.strip))
def test_the_formula_guard_can_be_undone(name):
    assert from_text(as_text(name)) == name


def test_descriptions(written):
    assert read_descriptions(written("class\nBlue_Jay\nNA\n")).to_dict() == {
        "Blue_Jay": "Blue Jay",
        "NA": "NA",
    }
    described = "bird,Description\njay,blue; loud\ncrow,black; clever\n"
    assert read_descriptions(written(described)).tolist() == ["blue; loud", "black; clever"]
    with pytest.raises(ValueError, match="expected a header"):
        read_descriptions(written("jay\ncrow\n"))


X = np.arange(12, dtype=np.float32).reshape(4, 3) / 8
IDS = ["a.jpg", "b.jpg", "=c.jpg", "d.jpg"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".npz"])
def test_extracted_features_come_back_with_their_encoder(tmp_path, suffix):
    path = tmp_path / f"f{suffix}"
    write_features(Features(path, X, IDS, NAMES, encoder="C:/my models/a@b@12ab"), path)
    read = read_features(path)
    assert (read.ids, read.labels, read.encoder) == (IDS, NAMES, "C:/my models/a@b@12ab")
    assert np.array_equal(read.X, X)


def test_feature_files_of_version_1(written, tmp_path):
    text = "zsl1 a/b@12ab:1,id,zsl1 a/b@12ab:0\n2,x,1\n"
    read = read_features(written(text))
    assert (read.X.tolist(), read.encoder) == ([[1, 2]], "a/b@12ab")
    with pytest.raises(ValueError, match="format version 2"):
        read_features(written(text.replace("zsl1", "zsl2")))
    with pytest.raises(ValueError, match="added to or removed"):
        read_features(written(text.replace(":1", ":2")))
    np.savez(tmp_path / "f.npz", features=X, format_version=2)
    with pytest.raises(ValueError, match="format version 2"):
        read_features(tmp_path / "f.npz")


def test_row_numbers_from_pandas_are_no_feature(written):
    read = read_features(written(pd.DataFrame(X).assign(Label=NAMES).to_csv()))
    assert np.array_equal(read.X, X)
    assert read.labels == NAMES


def test_npy_is_mapped_and_takes_a_table_of_labels(written, tmp_path):
    np.save(tmp_path / "f.npy", X.astype(np.float16))
    labels = written(csv_text(pd.DataFrame({"label": NAMES})))
    read = read_features(tmp_path / "f.npy", labels)
    assert isinstance(read.X.base, np.memmap)
    assert read.labels == NAMES
    with pytest.raises(ValueError, match="2 labels but .* 4 rows"):
        read_features(tmp_path / "f.npy", written("label\na\nb\n"))
    np.savez(tmp_path / "f.npz", X=X, ids=IDS)
    by_id = written(csv_text(pd.DataFrame({"id": IDS, "label": NAMES})[::-1]))
    assert read_features(tmp_path / "f.npz", by_id).labels == NAMES


def test_matlab_either_way_round(tmp_path):
    path = tmp_path / "f.mat"
    for matrix in X, X.T:
        savemat(path, {"features": matrix, "labels": np.array(NAMES, object)})
        assert np.array_equal(read_features(path).X, X)
        assert read_features(path).labels == NAMES
        savemat(path, {"X": matrix})
        assert np.array_equal(read_features(path, width=3).X, X)
    savemat(path, {"features": X[:3].T, "labels": [[1.0], [2.0], [7.0]]})
    assert np.array_equal(read_features(path).X, X[:3])
    assert read_features(path).labels == ["1", "2", "7"]


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".mat", ".parquet", ".xlsx"])
def test_truncated_files(tmp_path, suffix):
    path, frame = tmp_path / f"f{suffix}", pd.DataFrame(X).add_prefix("f")
    {
        ".npy": lambda: np.save(path, X),
        ".npz": lambda: np.savez(path, X=X),
        ".mat": lambda: savemat(path, {"X": X}),
        ".parquet": lambda: frame.to_parquet(path),
        ".xlsx": lambda: frame.to_excel(path, engine="openpyxl"),
    }[suffix]()
    whole = path.read_bytes()
    for size in 0, 5, 20, len(whole) // 2, len(whole) - 9:
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=f"f{suffix}"):
            read_features(path)


def test_arrays_with_objects_or_nan_are_refused(tmp_path):
    np.savez(tmp_path / "f.npz", X=X, y=np.array(NAMES, object))
    with pytest.raises(ValueError, match="objects are never loaded"):
        read_features(tmp_path / "f.npz")
    np.save(tmp_path / "f.npy", np.where(X == 1, np.nan, X))
    with pytest.raises(ValueError, match="f.npy.*row 2, column 2 holds nan"):
        read_features(tmp_path / "f.npy")


def test_labels_match_by_name(written):
    classes = written(CLEAN)
    labels = [" ZEBRA", unicodedata.normalize("NFD", "grèbe,\xa0 huppé"), "007", "na"]
    _, y, _ = read_training(Features(classes, X, labels=labels), classes)
    assert list(y) == NAMES[::-1]
    features = written("Title\nlabel,f\nNA,1\n\nzebar,2\n", "f.csv")
    with pytest.raises(ValueError, match=r"row 5 has the label 'zebar'.*did you mean 'zebra'"):
        read_training(read_features(features), classes)


def test_splits_follow_the_seed_and_not_the_order_of_classes(written):
    names = [f"c{n}" for n in range(12)]
    table = pd.DataFrame({"class": names, "a": np.arange(12) / 4})
    features = written(csv_text(pd.DataFrame({"label": names * 5, "f": range(60)})), "f.csv")
    classes, flipped = written(csv_text(table)), written(csv_text(table[::-1]), "r.csv")
    data = zsl.load_tables(features, classes)
    assert (len(data.trainval), len(data.test_seen), len(data.test_unseen)) == (36, 9, 15)
    assert data.fingerprint() == zsl.load_tables(features, flipped).fingerprint()
    assert set(data.unseen_classes) != set(zsl.load_tables(features, classes, 1).unseen_classes)
    chosen = zsl.load_tables(features, classes, unseen=["C3", "c7"])
    assert list(chosen.prototypes.index[chosen.unseen_classes]) == ["c3", "c7"]
    with pytest.raises(ValueError, match="4 or more to learn from"):
        zsl.load_tables(features, classes, unseen=names[:9])


@pytest.mark.parametrize("heading", ["id", "label", ""])
def test_a_row_of_totals_is_no_image(written, heading):
    text = f"{heading},a,b\nx,1,2\ny,3,4.5\nGrand Total,4,6.5\n"
    with pytest.raises(ValueError, match="row 4 is a total"):
        read_features(written(text))
    assert len(read_features(written(text.replace("6.5", "7"))).X) == 3
