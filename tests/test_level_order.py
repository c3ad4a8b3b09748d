import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.tables.ordering import ordered_levels


@pytest.mark.parametrize(
    "labels",
    [
        "1 2 10",
        "0.25 0.5 2",
        "T2 T10",
        "pre post",
        "Pretest Posttest",
        "test retest",
        "before during after",
        "baseline week2 week12 follow-up",
        "day1_pre day1_post day2_pre",
        "first second third fourth",
        "unnamed 2",
        "2026-09-30 2026-10-01",
        "control patient",
        "dual single",
        "placebo prednisone",
    ],
)
def test_labels_come_in_the_order_that_a_reader_expects(labels):
    assert ordered_levels(reversed(labels.split())) == labels.split()


def test_numbers_become_text_and_gaps_are_skipped():
    assert ordered_levels([10, None, 2, np.nan, pd.NA, 2]) == ["2", "10"]


@given(st.lists(st.text(max_size=5)))
def test_every_label_comes_once_whatever_the_order_of_the_rows(labels):
    assert sorted(ordered_levels(labels)) == sorted(set(labels))
    assert ordered_levels(labels) == ordered_levels(labels[::-1])
