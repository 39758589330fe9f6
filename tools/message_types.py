"""Write each live view's `messages.py` as `messages.d.ts`, for `tsc` to check its scripts against.

`make lint` runs this. The files are not committed, and the browser never loads them.
"""

import json
import types
import typing
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel

ROOT = Path(__file__).parents[1]
PLAIN = {str: "string", int: "number", float: "number", bool: "boolean", type(None): "null"}


def typescript(hint, declared):
    """A type hint in TypeScript. The interfaces that it needs are added to `declared`."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return " | ".join(map(json.dumps, arguments))
    if origin is typing.Annotated:
        return typescript(arguments[0], declared)
    parts = [typescript(each, declared) for each in arguments if each is not Ellipsis]
    if origin in (typing.Union, types.UnionType):
        return " | ".join(parts)
    if origin is tuple and Ellipsis not in arguments:
        return f"[{', '.join(parts)}]"
    if origin:
        return f"Record<string, {parts[1]}>" if len(parts) == 2 else f"Array<{parts[0]}>"
    if hint is typing.Any:
        return "any"
    if hint not in PLAIN and hint.__name__ not in declared:
        declared[hint.__name__] = ""
        declared[hint.__name__] = interface(hint, declared)
    return PLAIN.get(hint, hint.__name__)


def interface(kind, declared):
    if typing.is_typeddict(kind):
        hints, optional = typing.get_type_hints(kind), kind.__optional_keys__
    else:
        hints = {name: field.annotation for name, field in kind.model_fields.items()}
        optional = [name for name, field in kind.model_fields.items() if not field.is_required()]
    fields = (
        f"  {name}{'?' if name in optional else ''}: {typescript(hint, declared)};\n"
        for name, hint in hints.items()
    )
    return f"export interface {kind.__name__} {{\n{''.join(fields)}}}\n"


if __name__ == "__main__":
    for source in ROOT.glob("dsa_core/ui/*/messages.py"):
        module, found = import_module(f"dsa_core.ui.{source.parent.name}.messages"), {}
        for each in vars(module).values():
            message = typing.is_typeddict(each) or isinstance(each, type(BaseModel))
            if message and each.__module__ == module.__name__:
                typescript(each, found)
        source.with_suffix(".d.ts").write_text("\n".join(found.values()), encoding="utf-8")
