"""Makes docs/keys.md from the schema:  build/gen schema | python docs/keys.py > docs/keys.md"""

import json
import sys
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]
Row = tuple[str, str, str]  # key, default, meaning

HEAD = """# Keys

These tables are made from [the schema](../schemas/ensemble.schema.json), which also has each key's limits.
An editor that follows a config's `$schema` shows both as you type. [Configs](config.md) explains how the
keys work together. A `file` has the same keys for reading wherever it stands, and they are listed under
Families.
"""
TITLES = {"speed": "Materials", "families": "Families", "wavelet": "Wavelets", "obstacles": "Obstacles"}


class Page:
    def __init__(self, schema: Schema) -> None:
        self.top = schema
        self.material = schema["$defs"]["material"]
        self.typed: dict[str, list[Schema]] = {}
        self.listed: dict[str, str] = {}  # the keys of an object, and where they were first met

    def objects(self, value: Schema) -> Iterator[Schema]:
        """The objects that a value can be, or be a list of."""
        if value.get("$ref", "").endswith("/material"):
            value = self.material
        if "properties" in value:
            yield value
        for choice in [*value.get("anyOf", []), *([value["items"]] if "items" in value else [])]:
            yield from self.objects(choice)

    def rows(self, owner: Schema, prefix: str = "") -> Iterator[Row]:
        for name, value in owner["properties"].items():
            if "const" in value:
                continue
            objects = list(self.objects(value))
            typed = [one for one in objects if "const" in one["properties"].get("type", {})]
            words: list[str] = value.get("enum") or next(
                (c["enum"] for c in value.get("anyOf", []) if "enum" in c), []
            )
            meaning = value["description"]
            if any(word not in meaning for word in words):
                meaning += " One of " + ", ".join(f"`{word}`" for word in words) + "."
            if typed and name in TITLES:
                self.typed.setdefault(TITLES[name], typed)
            inner = [one for one in objects if not typed and name != "boundary"]
            first = self.listed.setdefault(
                json.dumps([list(one["properties"]) for one in inner]), prefix + name
            )
            if inner and first != prefix + name:
                meaning, inner = f"{meaning} It has the keys of `{first}`.", []
            default = value.get("default", {})
            shown = "required" if name in owner.get("required", []) and owner is not self.top else ""
            yield prefix + name, shown if default == {} else f"`{json.dumps(default)}`", meaning
            for one in inner if name != "medium" or owner is self.top else []:
                yield from self.rows(one, f"{prefix}{name}.")

    def render(self) -> str:
        parts = [
            HEAD,
            table(("Key", "Default", "Meaning"), [(f"`{k}`", d, m) for k, d, m in self.rows(self.top)]),
        ]
        done: set[Row] = set()
        for title in ("Families", "Materials", "Obstacles", "Wavelets"):
            types = {one["properties"]["type"]["const"]: one for one in self.typed[title]}
            owners: dict[Row, list[str]] = {}
            for name, one in types.items():
                for row in self.rows(one):
                    owners.setdefault(row, []).append(f"`{name}`")
            is_new = {
                row: row not in done or (title != "Obstacles" and names != ["`file`"])
                for row, names in owners.items()
            }
            owners = {row: names for row, names in owners.items() if is_new[row]}
            if title != "Obstacles":  # its types are those of a material
                parts.append(f"## {title}\n")
                parts.append(
                    table(
                        ("`type`", "What it is"), [(f"`{n}`", one["description"]) for n, one in types.items()]
                    )
                )
            done |= set(owners)
            rows = [
                (
                    f"`{'obstacles.' if title == 'Obstacles' else ''}{key}`",
                    "all" if len(names) == len(types) else ", ".join(names),
                    default,
                    meaning,
                )
                for (key, default, meaning), names in owners.items()
            ]
            parts.append(table(("Key", "Types", "Default", "Meaning"), rows))
        return "\n".join(parts)


def table(head: tuple[str, ...], rows: list[Any]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "".join("|" + "|".join(cell.replace("|", "\\|") for cell in line) + "|\n" for line in lines)


if __name__ == "__main__":
    print(Page(json.load(sys.stdin)).render(), end="")
