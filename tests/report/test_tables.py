from pathlib import Path

import numpy as np
import pytest

from npexp.report.tables import bayes_factors, jeffreys_word


def run(ln_bayes_factor, eos_set="psrs", data_key="a", status="ok"):
    return {
        "task": "infer", "status": status, "event": "e", "eos_set": eos_set, "data_key": data_key, "overrides": [],
        "ln_bayes_factor": ln_bayes_factor, "ln_bayes_factor_error": 0.03,
    }  # fmt: skip


def test_only_informed_hypotheses_on_the_same_data_are_ranked():
    runs = [run(10), run(12), run(20, eos_set=None), run(50, data_key="b"), run(None, status="unconverged")]
    table = bayes_factors({Path(str(i)): summary for i, summary in enumerate(runs)})
    np.testing.assert_allclose(table.log10_bayes_factor * np.log(10), [-2, 0, 8, 0, np.nan])
    assert list(table.jeffreys[:4]) == ["substantial", "reference", "not ranked", "reference"]
    assert table.log10_bayes_factor_error[0] == pytest.approx(0.03 * np.sqrt(2) / np.log(10))


def test_jeffreys_scale():
    words = [jeffreys_word(-value) for value in (0.4, 0.6, 1.2, 1.7, 2.1, 200)]
    assert words == ["barely worth mentioning", "substantial", "strong", "very strong", "decisive", "decisive"]
