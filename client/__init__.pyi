from .errors import Refusal as Refusal
from .mechanisms import Coins as Coins
from .mechanisms import Die as Die
from .mechanisms import LinkedCoins as LinkedCoins
from .respondent import Respondent as Respondent
from .survey import Survey as Survey
from .surveyfile.reading import load_survey as load_survey
from .surveyfile.reading import parse_survey as parse_survey
