from .api import Result as Result
from .api import decide as decide
from .api import inspect as inspect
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
from .methods.cleaning import SMOTEENN as SMOTEENN
from .methods.cleaning import EditedNearestNeighbours as EditedNearestNeighbours
from .methods.cleaning import NearMiss as NearMiss
from .methods.cleaning import SMOTETomek as SMOTETomek
from .methods.cleaning import TomekLinks as TomekLinks
from .methods.sampling import RandomOverSampler as RandomOverSampler
from .methods.sampling import RandomUnderSampler as RandomUnderSampler
from .methods.smote import ADASYN as ADASYN
from .methods.smote import SMOTE as SMOTE
from .methods.smote import SVMSMOTE as SVMSMOTE
from .methods.smote import BorderlineSMOTE as BorderlineSMOTE
from .model.model import Model as Model

__version__: str
