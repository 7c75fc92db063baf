"""What respondents reach, with no token and no cookie."""
