"""scikit-learn's own checks. They give arrays of numbers, which a subclass spells out as texts."""

from functools import wraps

import numpy as np
import pytest
from sklearn.utils import estimator_checks as checks

import dask_sk

KINDS = [
    dask_sk.StringKernelKDA,
    dask_sk.StringKernelSVC,
    dask_sk.StringKernelRidgeClassifier,
    dask_sk.StringKernelRidge,
]
# Every other check is about the validation of a numeric X.
CHECKS = """
    estimator_cloneable estimator_repr estimator_tags_renamed valid_tag_types mixin_order
    no_attributes_set_in_init parameters_default_constructible get_params_invariance set_params
    do_not_raise_errors_in_init_or_set_params dont_overwrite_parameters estimators_overwrite_params
    estimators_unfitted estimators_fit_returns_self fit_score_takes_y fit_idempotent dict_unchanged
    fit_check_is_fitted estimators_pickle pipeline_consistency requires_y_none supervised_y_2d
    supervised_y_no_nan methods_sample_order_invariance methods_subset_invariance
    sample_weights_list sample_weights_shape sample_weights_pandas_series
    sample_weights_not_an_array
    sample_weights_not_overwritten sample_weight_equivalence_on_dense_data
"""
OF_CLASSIFIERS = """
    classifiers_classes classifiers_one_label classifiers_regression_target
    decision_proba_consistency
"""
OF_SEVERAL = """
    classifiers_multilabel_representation_invariance classifiers_multilabel_output_format_predict
    classifiers_multilabel_output_format_decision_function
    classifiers_multilabel_output_format_predict_proba
"""
OF_REGRESSORS = "regressors_int regressors_no_decision_function"

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


def spelled(X):
    """A character for each column's value, at three degrees of rounding."""
    rows = np.asarray(X, float)
    return [
        "".join(
            chr(0x4E00 + (97 * at + 1999 * k + int(k * x // 1)) % 20_000)
            for at, x in enumerate(row)
            for k in (1, 2, 4)
        )
        for row in rows
    ]


def on_numbers(estimator):
    def taking_rows(method):
        @wraps(method)
        def call(self, X, *given, **more):
            return method(
                self,
                X if isinstance(X[0] if isinstance(X, list) else 0, str) else spelled(X),
                *given,
                **more,
            )

        return call

    methods = ("fit", "predict", "decision_function", "predict_proba", "transform", "fit_transform")
    kind, present = type(estimator), [name for name in methods if hasattr(estimator, name)]
    members = {name: taking_rows(getattr(kind, name)) for name in present}
    return type(kind.__name__, (kind,), members)


def cases():
    for kind in KINDS:
        own = (
            OF_REGRESSORS
            if kind is KINDS[-1]
            else OF_CLASSIFIERS + OF_SEVERAL * (kind in KINDS[1:])
        )
        yield from ((kind, name) for name in f"{CHECKS} {own}".split())


@pytest.mark.parametrize(("kind", "name"), list(cases()))
def test_it_passes(monkeypatch, kind, name):
    options = {"ngram_range": 1} | ({"gram": "implicit"} if kind is KINDS[0] else {})
    if kind is not KINDS[-1] and "proba" in name:
        options["calibrate"] = True
    if "equivalence" in name:
        options["tolerance"] = 1e-10
        # The check shuffles its rows, and so changes which ones calibration holds out.
        options |= {} if kind is KINDS[-1] else {"calibrate": False}
    numeric = on_numbers(kind(**options))
    # So that it pickles.
    numeric.__module__ = "dask_sk"
    monkeypatch.setattr(dask_sk, kind.__name__, numeric)
    getattr(checks, f"check_{name}")(kind.__name__, numeric(**options))
