"""Sizes past which twocoin refuses."""

from fractions import Fraction

EPSILON = 10.0
ODDS = Fraction(22026465794806, 10**9)  # e**10, rounded down: the same limit, exactly comparable.
LEAST_EPSILON = 0.001
QUESTIONS = 500
OPTIONS = 256
FACES = OPTIONS + 2  # With "prefer not to say" and "not asked".
CELLS = 16_384  # A response is stored as one bit an option, which must fit in an index key.
BRANCHES = 64  # In one condition.
BOXES = 64
LINKED = 256  # Answers, of which a checklist has one a box.
DISTANCE = 4_096  # The sum of their steps.
GROUP_COMBINATIONS = 1_000
SURVEY_BYTES = 1_000_000
RESPONSE_BYTES = 64_000
