from .store import Store as Store
from .web.app import create_app as create_app
