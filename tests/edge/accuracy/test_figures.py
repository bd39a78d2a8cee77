import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from spectredge.accuracy import wording
from spectredge.accuracy.figures import class_figures, element_figures, quantity_figures

NAN = np.nan


def pairs(seed, count=25):
    generator = np.random.default_rng(seed)
    lab = generator.uniform(5, 25, count)
    return lab, 15.2 + 0.97 * (lab - 15) + generator.normal(0, 0.6, count)


def test_quantities_equal_scikit_learn_and_scipy():
    lab, predicted = pairs(0)
    figures, line = quantity_figures(lab, predicted), stats.linregress(predicted, lab)
    assert figures.rmsep == pytest.approx(metrics.root_mean_squared_error(lab, predicted))
    assert figures.r2 == pytest.approx(metrics.r2_score(lab, predicted))
    assert figures.sep == pytest.approx(stats.tstd(predicted - lab))
    assert figures.rpd == pytest.approx(stats.tstd(lab) / stats.tstd(predicted - lab))
    assert (figures.slope, figures.intercept) == pytest.approx((line.slope, line.intercept))
    assert figures.slope_test.limit == pytest.approx(line.stderr * stats.t.isf(0.025, 23))
    interval = stats.ttest_rel(predicted, lab).confidence_interval()
    assert (figures.bias - figures.bias_test.limit, figures.bias + figures.bias_test.limit) == pytest.approx(
        interval
    )


def test_the_three_tests_decide_as_scipy_does():
    outcomes = set()
    for seed in range(60):
        lab, predicted = pairs(seed)
        figures = quantity_figures(lab, predicted, cross_validation={"rmse": 0.5, "spectra": 101})
        ours = tuple(test.significant for test in (figures.bias_test, figures.slope_test, figures.sep_test))
        assert ours == (
            stats.ttest_rel(predicted, lab).pvalue < 0.05,
            stats.linregress(predicted, lab - predicted).pvalue < 0.05,
            stats.f.sf(np.var(predicted - lab, ddof=1) / 0.25, 24, 100) < 0.05,
        )
        outcomes |= set(enumerate(ours))
    assert len(outcomes) == 6


def test_every_spectrum_is_counted_once():
    lab, predicted = np.array([1, 2, NAN, 4, NAN, 6]), np.array([1.5, 2, 3, NAN, NAN, 8])
    figures = quantity_figures(lab, predicted, (predicted - 1, predicted + 1))
    assert (figures.compared, figures.no_lab_value, figures.withheld) == (3, 2, 1)
    assert (figures.bias, figures.coverage) == pytest.approx((2.5 / 3, 2 / 3))


def test_a_large_offset_costs_no_digits():
    lab, predicted = pairs(1)
    plain, offset = quantity_figures(lab, predicted), quantity_figures(lab + 1e9, predicted + 1e9)
    assert (offset.sep, offset.slope, offset.r2) == pytest.approx(
        (plain.sep, plain.slope, plain.r2), rel=1e-6
    )


def test_one_check_sample_has_a_bias_but_no_slope():
    figures = quantity_figures(np.full(3, 0.1), np.array([0.11, 0.12, 0.13]))
    assert figures.bias == pytest.approx(0.02)
    assert (figures.slope, figures.r2, figures.rpd) == (None, None, None)


VALUES = st.sampled_from([NAN, 0.0, 0.1, 1.0, -2.5, 1e-30, 3e38])


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(VALUES, VALUES), max_size=5))
def test_any_small_set_gives_numbers_or_none(rows):
    figures = quantity_figures(*np.reshape(rows, (-1, 2)).T, cross_validation={"rmse": 0.0, "spectra": 10})
    assert json.loads(json.dumps(asdict(figures), allow_nan=False))["compared"] <= len(rows)
    assert "nan" not in " ".join(wording.cells(figures).values())


def test_classes_equal_scikit_learn_and_scipy():
    generator, classes = np.random.default_rng(0), ["a", "b", "c"]
    lab, probabilities = generator.choice([*classes, "new"], 50), generator.dirichlet([1, 1, 1], 50)
    answers = np.array(classes)[probabilities.argmax(axis=1)]
    figures = class_figures(lab, probabilities, classes)
    assert figures.accuracy == pytest.approx(metrics.accuracy_score(lab, answers))
    matrix = metrics.confusion_matrix(lab, answers, labels=[*classes, "new"])[:, :3]
    assert [list(row.values()) for row in figures.confusion.values()] == matrix.tolist()
    interval = stats.binomtest(int(np.sum(lab == answers)), 50).proportion_ci(method="wilson")
    assert figures.accuracy_interval == pytest.approx(interval)


def test_a_withheld_class_is_not_taken_for_the_first():
    figures = class_figures(np.array(["a", "b", ""]), np.array([[NAN, NAN], [0, 1], [1, 0]]), ["a", "b"])
    assert (figures.compared, figures.withheld, figures.no_lab_value) == (1, 1, 1)
    assert figures.confusion["a"] == {"a": 0, "b": 0}


def test_elements_equal_scikit_learn():
    generator = np.random.default_rng(0)
    lab = generator.integers(0, 2, 200).astype(float)
    probability = 0.3 * lab + 0.7 * generator.random(200)
    figures, reported = element_figures(lab, probability, 0.6), probability >= 0.6
    expected = metrics.precision_recall_fscore_support(lab, reported, average="binary")[:3]
    assert (figures.precision, figures.recall, figures.f1) == pytest.approx(expected)
    assert figures.false_alarm_rate == pytest.approx(1 - metrics.recall_score(lab, reported, pos_label=0))


def test_blanks_have_a_false_alarm_rate_but_no_recall():
    figures = element_figures(np.array([0, 0, 0, NAN]), np.array([0.1, 0.9, NAN, 0.9]), 0.5)
    assert (figures.false_alarm_rate, figures.recall, figures.withheld) == (0.5, None, 1)


def test_rounding_never_hides_a_mistake():
    assert [wording.percent(share) for share in (1, 0.99996, 0.5, 0.00004, 0)] == [
        *("100%", ">99.9%", "50.0%", "<0.1%", "0%")
    ]
    assert [wording.number(value) for value in (0.4, 99.97, 12345.6, 3.2e17)] == [
        "0.400",
        "100",
        "12346",
        "3.20e+17",
    ]
