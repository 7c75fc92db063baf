from .errors import Refusal as Refusal
from .mechanisms import Coins as Coins
from .mechanisms import Die as Die
from .mechanisms import LinkedCoins as LinkedCoins
from .respondent import Respondent as Respondent
from .survey import Survey as Survey
from .survey_file import load_survey as load_survey
from .survey_file import parse_survey as parse_survey
