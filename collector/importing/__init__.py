"""Importing a questionnaire from Qualtrics or from an XLSForm."""

from collector.importing.form import Form
from collector.importing.reading import ENDINGS, read_form
from collector.importing.writing import Imported, import_form

__all__ = ["ENDINGS", "Form", "Imported", "import_form", "read_form"]
