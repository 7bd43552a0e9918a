"""Describes every public name that the named modules of a package define."""

import dataclasses
import enum
import importlib
import inspect
import json
import sys


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return [[each.name, each.kind.name, repr(each.default)] for each in parameters]


def describe(path, value, found):
    if not inspect.isclass(value):
        found[path] = signature(value)
    elif issubclass(value, BaseException):
        found[path] = [each.__name__ for each in value.__mro__]
    elif issubclass(value, enum.Enum):
        found[path] = {each.name: each.value for each in value}
    else:
        is_record = dataclasses.is_dataclass(value)
        found[path] = [each.name for each in dataclasses.fields(value)] if is_record else []
        for name in dir(value):
            member = getattr(value, name)
            if inspect.isfunction(member) and (name == "__init__" or not name.startswith("_")):
                found[f"{path}.{name}"] = signature(member)
            elif hasattr(member, "__get__") and not name.startswith("_"):
                found[f"{path}.{name}"] = "property"


package, *modules = sys.argv[1:]
found = {}
for each in modules:
    module = importlib.import_module(f"{package}.{each}")
    for name, value in vars(module).items():
        if callable(value) and value.__module__ == module.__name__ and not name.startswith("_"):
            describe(f"{each}.{name}", inspect.unwrap(value), found)
print(json.dumps(found))
