"""The tasks. Each file in library/ is one, and is found by being there."""

import pkgutil
from importlib import import_module

from mfwm.tasks import library
from mfwm.tasks.form import TaskForm

for module in pkgutil.iter_modules(library.__path__):
    import_module(f"{library.__name__}.{module.name}")

TASKS = {form.name: form.usual for form in TaskForm.every()}  # as simulated agents play them
SUBSETS = list(dict.fromkeys(subset for form in TaskForm.every() for subset in form.meanings))
