from .app import create_app as create_app
from .store import Store as Store
