"""Before a survey: which coins, how many people, and what the design means in plain words."""
