"""Default calibrations on other people's measured spectra, predicted from the exported file."""

from statistics import geometric_mean, mean

import pytest

from benchmarks import accuracy, rbs_elm

pytestmark = [pytest.mark.acceptance, pytest.mark.usefixtures("references")]


def test_auto_beats_tuned_pls_over_the_regression_sets():
    scores = list(map(accuracy.score, accuracy.REGRESSION_SETS))
    assert geometric_mean(scores) <= 0.88
    assert max(scores) <= 1.15
    assert accuracy.rmseps("tecator")["fat"] <= 0.45


def test_classes():
    assert mean(map(accuracy.accuracy, accuracy.CLASS_SETS)) >= 0.96


def test_intervals_and_statuses():
    assert 0.90 <= accuracy.coverage() <= 0.98
    assert accuracy.share_not_ok() <= 0.05
    assert max(accuracy.silent_shares().values()) <= 0.02


@pytest.mark.parametrize("recipe", ["anscombe,pca,elm", "auto"])
def test_rbs_errors_are_half_the_papers(recipe):
    largest, means = rbs_elm.recipe_errors(recipe)
    assert (largest <= [0.47, 0.40, 0.48]).all()
    assert (means <= [0.12, 0.25, 0.25]).all()
