"""What the researcher's API and the dashboard share. Respondents' routes import none of it."""
