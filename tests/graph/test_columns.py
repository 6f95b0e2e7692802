"""The one rule for what a column holds, now and in a later table."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skembed import DiffusionEmbedding, Graph
from skembed.io import read_graph
from skembed.preprocessing import NodeAttributes

NAN, DAY = np.nan, 86_400
DAYS = [datetime.date(1970, 1, 2), None, datetime.date(1970, 1, 14)]


def graph_of(values, dtype=None):
    return Graph(attributes=pd.DataFrame({"x": pd.Series(values, dtype=dtype)}))


def later(first, second):
    return NodeAttributes().fit(graph_of(first)).transform(graph_of(second))


def category(values):
    return pd.Series(values, dtype="category")


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        (["yes", "", " Yes"], None, [1, 0, 1]),
        ([True, None, True], None, [1, 0, 1]),
        (["no", None, "TRUE"], None, [0, NAN, 1]),
        ([False, None, True], "bool[pyarrow]", [0, NAN, 1]),
        ([1, "n/a", 2.5], None, [1, NAN, 2.5]),
        ([Decimal("1.5"), None, Decimal(2)], None, [1.5, NAN, 2]),
        ([1, None, 2], "int64[pyarrow]", [1, NAN, 2]),
        (["1,200.5", "-", "3"], None, [1200.5, NAN, 3]),
        (["1.200.000", "950", "1.200"], None, [1_200_000, 950, 1200]),
        (["1 200,5", "1'000", "\N{MINUS SIGN}2"], None, [1200.5, 1000, -2]),
        (["$5", "$1,000.50", None], None, [5, 1000.5, NAN]),
        (["50%", "25 %", None], None, [0.5, 0.25, NAN]),
        (["10:30", None, "00:00:05"], None, [37_800, NAN, 5]),
        ([datetime.time(10, 30), None, datetime.time(0, 0, 5)], None, [37_800, NAN, 5]),
        ([datetime.timedelta(2), None, datetime.timedelta(0)], None, [2 * DAY, NAN, 0]),
        ([datetime.timedelta(2), None], "duration[s][pyarrow]", [2 * DAY, NAN]),
        *(
            (values, dtype, [DAY, NAN, 13 * DAY])
            for values, dtype in [
                (DAYS, object),
                (DAYS, "date32[pyarrow]"),
                (DAYS, "period[D]"),
                (DAYS, "datetime64[s]"),
                (pd.to_datetime(DAYS), "timestamp[ms][pyarrow]"),
                (pd.to_datetime(DAYS, utc=True).tz_convert("Asia/Tokyo"), None),
                (["1970-01-02", "", "1970-01-14T01:00+01:00"], None),
                (["1970/01/02", "", "1970/1/14"], None),
                (["02.01.1970", "", "14.01.1970"], None),
                (["1/2/1970", "", "1/14/1970 12:00 AM"], None),
                (["1970-01-02", "", "14.01.1970"], None),
                (["Jan 2, 1970", "", "14 January 1970"], None),
            ]
        ),
    ],
)
def test_what_a_column_means(values, dtype, expected):
    assert_allclose(graph_of(values, dtype).attributes.toarray(), np.c_[expected])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1,200", "950"], "may be 1200 or 1.2"),
        (["01/02/2024", "03/04/2024"], "may be 2024-01-02 or 2024-02-01"),
        (["2024-01-05", "2024-13-45", "2024-02-01"], "not a plain number"),
        (["10", "12 kg", "30"], "'12 kg'"),
        (["Oslo", "OSLO"], "one category"),
        ([f"note {i}" for i in range(500)], "500 distinct values in 500 rows"),
    ],
)
def test_a_doubtful_column_is_a_question_unless_declared(values, message):
    with pytest.raises(ValueError, match=f"'x'.*{message}"):
        graph_of(values)
    assert graph_of(values, "category").shape == (len(values), len(values))


def test_one_column_settles_the_decimal_mark_of_another():
    table = pd.DataFrame({"income": ["37.600", "950"], "score": ["1,5", "2"]})
    assert_array_equal(Graph(attributes=table).attributes.toarray(), [[37_600, 1.5], [950, 2]])


def test_polars_keeps_dates_and_declared_categories():
    table = pl.DataFrame({"day": DAYS, "code": pl.Series(["1", "2", "1"], dtype=pl.Categorical)})
    assert Graph(attributes=table).attribute_names == ["day", "code=1", "code=2"]


CELLS = st.sampled_from(
    [
        st.integers(-5, 10**6),
        st.floats(-1e6, 1e6, width=32),
        st.booleans(),
        st.sampled_from(["yes", "no"]),
        st.sampled_from(["Oslo", "Rome", "St. Ives, UK"]),
        st.dates(datetime.date(1900, 1, 1), datetime.date(2200, 1, 1)),
        st.datetimes(datetime.datetime(2026, 1, 1), datetime.datetime(2026, 1, 2)),
    ]
)
COLUMNS = CELLS.flatmap(lambda cells: st.lists(st.none() | cells, min_size=4, max_size=4))


@pytest.mark.slow
@settings(max_examples=60)
@given(columns=st.lists(COLUMNS, min_size=2, max_size=2))
def test_a_frame_and_its_files_give_the_same_attributes(columns, tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    nodes = pd.DataFrame({"id": list("abcd"), "x": columns[0], "y": columns[1]})
    (folder / "edges.csv").write_text("source,target\na,b\n")
    nodes.to_csv(folder / "nodes.csv", index=False)
    nodes.to_parquet(folder / "nodes.parquet")
    expected = Graph(attributes=nodes[["x", "y"]])
    for name in "nodes.csv", "nodes.parquet":
        graph = read_graph(folder / "edges.csv", folder / name, attributes=["x", "y"])
        assert graph.attribute_names == expected.attribute_names
        assert_allclose(graph.attributes.toarray(), expected.attributes.toarray(), rtol=1e-6)


@pytest.mark.slow
@settings(max_examples=100)
@given(values=COLUMNS, rows=st.lists(st.integers(0, 3), min_size=1), declared=st.booleans())
def test_rows_mean_the_same_in_any_later_table(values, rows, declared):
    first = graph_of(values, "category" if declared else None)
    fitted, again = NodeAttributes().fit(first), [values[row] for row in rows]
    expected = fitted.transform(first)[rows]
    assert_allclose(
        fitted.transform(graph_of(again, "category" if declared else None)), expected, atol=0.02
    )
    grown = first.add_nodes(pd.DataFrame({"x": again}))
    assert_allclose(fitted.transform(grown[4:]), expected, atol=0.02)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (category([1, 2]), category([2, None]), [[0, 1], [0, 0]]),
        (category([1, 2]), [2, None, 3], [[0, 1], [0, 0], [0, 0]]),
        (category(["1.0", "2.0"]), category([2]), [[0, 1]]),
        (["0150", "5003"], ["5003"], [[0, 1]]),
        (["maybe", "no", "yes"], ["yes", None], [[0, 0, 1], [0, 0, 0]]),
        (["a", "b"], ["b", "new"], [[0, 1], [0, 0]]),
        (["yes", None], [None], [[0]]),
        (["yes", "no"], ["yes", None], [[1], [NAN]]),
        ([1, 5], category([5, None]), [[5], [NAN]]),
    ],
)
def test_a_later_column_is_read_as_the_first(first, second, expected):
    assert_array_equal(later(first, second), expected)


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (["a", "b"], ["A", "B"], "none of its values now matches: it has 'A'"),
        (["a", "b"], [1, 2], "none of its values"),
        ([1, 2], ["a"], "held numbers, and now holds text"),
        (["2024-01-05"], [20240105], "held dates, and now holds numbers"),
        (category([10**9, 10**9 + 500]), [10**9 + 1], "astype"),
    ],
)
def test_a_later_column_that_does_not_match_is_named(first, second, message):
    with pytest.raises(ValueError, match=f"'x'.*{message}"):
        later(first, second)


def test_many_new_nodes_without_a_known_category_are_refused():
    with pytest.raises(ValueError, match=r"'x'.*none of its values"):
        graph_of(["a", "b"]).add_nodes(pd.DataFrame({"x": ["A", "B"] * 10}))


def test_times_keep_their_precision_and_their_origin():
    times = pd.Timestamp("2026-01-05 10:00") + pd.to_timedelta(np.arange(100), "ms")
    assert len(np.unique(DiffusionEmbedding().fit_transform(graph_of(times)), axis=0)) == 100
    first, second = later(times, times), later(times, times[:3] + pd.Timedelta("1s"))
    assert_allclose(second - first[:3], 1, atol=1e-5)
