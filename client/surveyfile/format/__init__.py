"""The keys of a survey file. Each is declared here once: see `schema.Key`."""

from client.surveyfile.format.common import NAME, Bound, Epsilon, check_label, check_name
from client.surveyfile.format.questions import (
    CoinsEntry,
    ItemEntry,
    OptionEntry,
    QuestionEntry,
    RangeEntry,
    ScoreEntry,
    SectionEntry,
)
from client.surveyfile.format.settings import Settings, time_zones
from client.surveyfile.format.survey import (
    FixedEntry,
    GroupTextEntry,
    LinkedEntry,
    SurveyEntry,
    advice,
)
from client.surveyfile.sampling import SamplingPlan

__all__ = [
    "NAME",
    "Bound",
    "CoinsEntry",
    "Epsilon",
    "FixedEntry",
    "GroupTextEntry",
    "ItemEntry",
    "LinkedEntry",
    "OptionEntry",
    "QuestionEntry",
    "RangeEntry",
    "SamplingPlan",
    "ScoreEntry",
    "SectionEntry",
    "Settings",
    "SurveyEntry",
    "advice",
    "check_label",
    "check_name",
    "time_zones",
]
