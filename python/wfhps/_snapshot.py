"""Saves a function with everything that it uses, for workers to load.

pickle saves functions and classes by name, which is no use for those of a notebook or a running
script. Here those are saved by value, with the globals that their code mentions. A snapshot holds
bytecode, so only the interpreter that wrote it can read it.
"""

from __future__ import annotations

import abc
import builtins
import dataclasses
import dis
import enum
import functools
import hashlib
import importlib
import io
import linecache
import marshal
import pickle
import sys
import types
import typing
from collections.abc import Iterator
from typing import IO, Any, Callable

# Python makes these anew for each class.
_CLASS_MACHINERY = {"__dict__", "__weakref__", "_abc_impl", "__slots__", "__abstractmethods__"}
_FUNCTION_ATTRIBUTES = ("__defaults__", "__kwdefaults__", "__qualname__", "__module__", "__dict__")
# Objects that dataclasses compares by identity.
_MARKERS = ("MISSING", "_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR", "_HAS_DEFAULT_FACTORY")


@functools.lru_cache(maxsize=None)
def _is_importable(module: str) -> bool:
    """Whether a fresh interpreter with our sys.path can import it."""
    package = module.partition(".")[0]
    return (
        module != "__main__"
        and "@" not in module
        and any(
            finder.find_spec(package, None)
            for finder in sys.meta_path
            if hasattr(finder, "find_spec")
        )
    )


def _is_known_by_name(thing: Any) -> bool:
    module = thing.__module__ or ""
    try:
        found = functools.reduce(getattr, thing.__qualname__.split("."), sys.modules[module])
    except (KeyError, AttributeError):
        return False
    return found is thing and _is_importable(module)


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)


def _global_names(code: types.CodeType) -> list[str]:
    return [
        instruction.argval
        for part in _nested(code)
        for instruction in dis.get_instructions(part)
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    ]


def _namespace(module: str) -> dict[str, Any]:
    """The globals of a module whose functions were saved by value."""
    namespace = vars(sys.modules.setdefault(module, types.ModuleType(module)))
    namespace.setdefault("__builtins__", builtins)  # C code that imports looks for it
    return namespace


def _submodules(code: types.CodeType, values: Any) -> list[types.ModuleType]:
    """After `import sklearn.svm`, the global is `sklearn`, whose import leaves out `svm`."""
    mentioned = {name for part in _nested(code) for name in part.co_names}
    found = [value for value in values if isinstance(value, types.ModuleType)]
    for module in found:
        names = (f"{module.__name__}.{name}" for name in sorted(mentioned))
        found += [sys.modules[n] for n in names if getattr(sys.modules.get(n), "__name__", 0) == n]
    return found


def _make_function(code: Any, module: str, imported: bool, closure: Any, source: Any) -> Any:
    if source:  # a notebook cell's, for tracebacks
        linecache.cache[code.co_filename] = source
    namespace = vars(importlib.import_module(module)) if imported else _namespace(module)
    return types.FunctionType(code, namespace, None, None, closure)


def _make_cell() -> Any:
    return types.CellType()


def _publish(thing: Any) -> None:
    """Lets pickle find it by name, as torch.save and multiprocessing need."""
    if thing.__qualname__.isidentifier() and not _is_importable(thing.__module__ or "builtins"):
        _namespace(thing.__module__).setdefault(thing.__qualname__, thing)


def _fill_function(function: Any, state: Any) -> None:
    used_globals, attributes, _ = state
    function.__globals__.update(used_globals)
    _fill(function, attributes)
    _publish(function)


def _make_class(metaclass: type, name: str, bases: Any, members: dict[str, Any]) -> type:
    def add_members(namespace: Any) -> None:
        for key, value in members.items():
            namespace[key] = value

    made = types.new_class(name, bases, {"metaclass": metaclass}, add_members)
    _publish(made)
    return made


def _fill(target: Any, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)


def _make_cached_property(function: Any, name: str) -> Any:
    made = functools.cached_property(function)
    made.attrname = name
    return made


def _make_cached_function(function: Any, size: int | None) -> Any:
    return functools.lru_cache(size)(function)


class _Pickler(pickle.Pickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.globals_saved: dict[str, Any] = {}
        self.digest = hashlib.sha256()
        self.markers = {id(getattr(dataclasses, name)): name for name in _MARKERS}

    def _digest_values(self, values: Any) -> None:
        """Data is left out: it may be large, and its bytes differ from process to process."""
        for value in values:
            if isinstance(value, (int, float, str)):
                self.digest.update(repr(value).encode())
            elif isinstance(value, tuple):
                self._digest_values(value)

    def _reduce_function(self, function: types.FunctionType) -> Any:
        code, namespace = function.__code__, function.__globals__
        module = namespace.get("__name__") or function.__module__ or "__main__"
        if getattr(sys.modules.get(module), "__dict__", None) is not namespace:
            module = f"{module}@{id(namespace)}"  # code from exec, as in a named tuple
        imported = _is_importable(module)
        names = [] if imported else [*_global_names(code), "__file__", "__package__"]
        used = {name: namespace[name] for name in names if name in namespace}
        if "display" in names and hasattr(builtins, "display"):  # IPython's
            used.setdefault("display", print)
        self.globals_saved.update(used)
        for part in _nested(code):
            self.digest.update(part.co_code)
            self._digest_values((part.co_names, part.co_consts))
        self._digest_values(value for name, value in used.items() if not name.startswith("__"))
        self._digest_values(function.__defaults__ or ())
        attributes = {name: getattr(function, name) for name in _FUNCTION_ATTRIBUTES}
        source = linecache.cache.get(code.co_filename, ())
        cell = source if len(source) == 4 and source[1] is None else None
        arguments = (code, module, imported, function.__closure__, cell)
        state = (used, attributes, _submodules(code, used.values()))
        return _make_function, arguments, state, None, None, _fill_function

    def _reduce_class(self, kind: type) -> Any:
        members = {"__module__": kind.__module__, "__qualname__": kind.__qualname__}
        later = {name: value for name, value in vars(kind).items() if name not in _CLASS_MACHINERY}
        if "__slots__" in vars(kind):
            members["__slots__"] = vars(kind)["__slots__"]
            later = {
                k: v for k, v in later.items() if not isinstance(v, types.MemberDescriptorType)
            }
        if issubclass(kind, enum.Enum):
            members.update({name: member.value for name, member in kind.__members__.items()})
            later = {k: v for k, v in later.items() if k not in members and not k.startswith("_")}
        if isinstance(kind, abc.ABCMeta):
            later["__abstractmethods__"] = kind.__abstractmethods__
        bases = vars(kind).get("__orig_bases__", kind.__bases__)
        if not all(isinstance(base, type) or typing.get_origin(base) for base in bases):
            bases = kind.__bases__  # NamedTuple is a function
        return _make_class, (type(kind), kind.__name__, bases, members), later, None, None, _fill

    def _reduce_module(self, module: types.ModuleType) -> Any:
        name = module.__name__
        if not _is_importable(name):
            raise pickle.PicklingError(f"workers cannot import the module {name}")
        return importlib.import_module, (name,)

    def _reduce_cell(self, cell: Any) -> Any:
        try:
            contents = {"cell_contents": cell.cell_contents}
        except ValueError:  # not yet assigned
            contents = {}
        self._digest_values(contents.values())
        return _make_cell, (), contents, None, None, _fill

    def reducer_override(self, thing: Any) -> Any:
        kind = type(thing)
        if kind is types.FunctionType and not _is_known_by_name(thing):
            return self._reduce_function(thing)
        if isinstance(thing, type) and thing.__module__ != "builtins":
            return NotImplemented if _is_known_by_name(thing) else self._reduce_class(thing)
        if isinstance(thing, types.ModuleType):
            return self._reduce_module(thing)
        if kind is types.CellType:
            return self._reduce_cell(thing)
        if kind is types.CodeType:
            return marshal.loads, (marshal.dumps(thing),)
        if kind in (classmethod, staticmethod):
            return kind, (thing.__func__,)
        if kind is property:
            return property, (thing.fget, thing.fset, thing.fdel, thing.__doc__)
        if kind is functools.cached_property:
            return _make_cached_property, (thing.func, thing.attrname)
        if kind is type(_is_importable) and not _is_known_by_name(thing):
            return _make_cached_function, (thing.__wrapped__, thing.cache_info().maxsize)
        if kind is typing.TypeVar and not _is_importable(thing.__module__):
            return typing.TypeVar, (thing.__name__,)
        if kind is types.MappingProxyType:
            return _make_mapping_proxy, (dict(thing),)
        if id(thing) in self.markers:
            return getattr, (dataclasses, self.markers[id(thing)])
        if thing is sys.stdout or thing is sys.stderr:
            return getattr, (sys, "stdout" if thing is sys.stdout else "stderr")
        if kind is functools.partial:
            self._digest_values((*thing.args, *thing.keywords.values()))
        return NotImplemented


def _make_mapping_proxy(items: dict[Any, Any]) -> Any:
    return types.MappingProxyType(items)


def _culprit(used_globals: dict[str, Any]) -> str:
    """Names the global that cannot be saved."""
    for name, value in reversed(list(used_globals.items())):
        try:
            _Pickler(io.BytesIO()).dump(value)
        except Exception:
            return f"the global {name!r}"
    return "something"


def save(function: Callable[[Any], Any], file: IO[bytes]) -> str:
    """Writes the snapshot, and returns a checksum of the code and the constants in it."""
    _is_importable.cache_clear()
    pickle.dump((sys.path, sys.argv), file)
    pickler = _Pickler(file)
    try:
        pickler.dump(function)
    except (pickle.PicklingError, TypeError, AttributeError, RuntimeError, ValueError) as fault:
        raise TypeError(
            f"the function uses {_culprit(pickler.globals_saved)}, which cannot be copied to the "
            f"workers ({fault}). Create it inside the function, or in a module that it imports"
        ) from fault
    if isinstance(function, types.FunctionType) and _is_known_by_name(function):
        pickler._reduce_function(function)  # only for its checksum
    return pickler.digest.hexdigest()[:16]


def load(path: str) -> Callable[[Any], Any]:
    sys.modules["__main__"] = types.ModuleType("__main__")
    with open(path, "rb") as file:
        sys.path[:], sys.argv = pickle.load(file)
        return pickle.load(file)
