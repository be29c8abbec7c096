"""From a model folder to the estimator that would have made it."""

from typing import Any

from dask_sk.estimators.classifiers import (
    StringKernelKDA,
    StringKernelRidgeClassifier,
    StringKernelSVC,
)
from dask_sk.estimators.regressor import StringKernelRidge
from dask_sk.options import checks
from dask_sk.paths import Place
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import SavedModel

_CLASSIFIERS = {"ridge": StringKernelRidgeClassifier, "svm": StringKernelSVC}


def load_model(path: Place, embed: Place | None = None) -> Any:
    """The fitted estimator in a model folder, at a path or URL.

    ``embed`` says where its encoder is, if that has moved.
    """
    saved = SavedModel.held(Folder.at(path))
    header = saved.header = saved.header.with_encoder(checks.optional(checks.place)("embed", embed))
    kind: Any = _CLASSIFIERS.get(header.learner, StringKernelKDA)
    kind, encoder = StringKernelRidge if header.rule.task == "regress" else kind, header.encoder
    given = {
        "weighting": header.weighting,
        "calibrate": header.rule.sharpness is not None,
        "lowercase": header.lowercase,
        "fold": header.fold,
        "embed": encoder and encoder.place,
        **header.options,
    }
    known = {name: value for name, value in given.items() if name in kind._kind.declared()}
    return kind(header.kernel, header.ngrams, header.alpha, **known)._holding(saved.load())
