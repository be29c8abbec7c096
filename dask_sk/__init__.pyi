from .api.evaluate import evaluate as evaluate
from .api.explain import explain as explain
from .api.export import export as export
from .api.kernel import kernel as kernel
from .api.kernel import open_kernel as open_kernel
from .api.kernel import string_kernel as string_kernel
from .api.plan import plan as plan
from .api.predict import predict as predict
from .api.stores import status as status
from .api.stores import verify as verify
from .api.study import study as study
from .api.subsume import subsume as subsume
from .api.train import train as train
from .errors import CorpusWarning as CorpusWarning
from .errors import DamagedError as DamagedError
from .errors import DaskSKError as DaskSKError
from .errors import InputError as InputError
from .errors import InterruptedJobError as InterruptedJobError
from .errors import MissingFileError as MissingFileError
from .errors import PlanError as PlanError
from .estimators import KernelDiscriminantAnalysis as KernelDiscriminantAnalysis
from .estimators import StringKernelKDA as StringKernelKDA
from .estimators import load_model as load_model
from .estimators.vectorizer import SubsumptionVectorizer as SubsumptionVectorizer
from .readers import read_corpus as read_corpus

__version__: str
