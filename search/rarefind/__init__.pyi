from .api import Result as Result
from .api import decide as decide
from .api import evaluate as evaluate
from .api import inspect as inspect
from .api import launch as launch
from .api import load as load
from .api import resume as resume
from .api import search as search
from .api import status as status
from .api import sync as sync
from .api import write_report as write_report
from .errors import InputError as InputError
from .errors import RarefindError as RarefindError
from .errors import SearchError as SearchError
from .estimator import RarefindClassifier as RarefindClassifier
from .methods.samplers import ADASYN as ADASYN
from .methods.samplers import SMOTE as SMOTE
from .methods.samplers import SMOTEENN as SMOTEENN
from .methods.samplers import SVMSMOTE as SVMSMOTE
from .methods.samplers import BorderlineSMOTE as BorderlineSMOTE
from .methods.samplers import EditedNearestNeighbours as EditedNearestNeighbours
from .methods.samplers import NearMiss as NearMiss
from .methods.samplers import RandomOverSampler as RandomOverSampler
from .methods.samplers import RandomUnderSampler as RandomUnderSampler
from .methods.samplers import SMOTETomek as SMOTETomek
from .methods.samplers import TomekLinks as TomekLinks
from .model.model import Model as Model

__version__: str
from .api import batch as batch
from .api import compare as compare
from .api import features as features
from .api import fetch as fetch
from .decision.best_threshold import best_threshold as best_threshold
from .features.images.encoder import UnreadableImagesWarning as UnreadableImagesWarning
from .features.images.timm_features import TimmFeatures as TimmFeatures
from .methods.learners.one_vs_one_classifier import (
    BoostedOneVsOneClassifier as BoostedOneVsOneClassifier,
)
from .methods.samplers import GANOverSampler as GANOverSampler
from .model.input_checks import InputWarning as InputWarning
