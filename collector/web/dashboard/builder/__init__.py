"""Building a survey in a form, which is a view of its file. Nothing is stored until it is saved."""

# Importing this adds its routes.
from collector.web.dashboard.builder import routes  # noqa: F401
