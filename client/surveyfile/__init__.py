"""Reading, checking, fitting and editing a survey file."""
