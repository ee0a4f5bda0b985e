"""Give the fuzzers their start in a folder: inputs to vary, and the words that their readers know."""

import itertools
import json
import re
import struct
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
COLORMAPS = [
    b"0,51,255\n255,102,0\n204,255,153\n",
    b"My map;;\r\n;;\r\nstop;r;g;b\r\n0%;0;0,2;1\r\n20%;1;0,4;0\r\n1;0,8;1;0,6\r\n",
    b"# r g b a\n0 0.2 1 1\n1 0.4 0 1\n",
    b'name\tR\tG\tB\n"low"\t0\t0\t0\nhigh\t9\t9\t9\n',
]


def configs():
    for path in sorted([*ROOT.glob("configs/*.json"), *ROOT.glob("tests/cases/good/*.json")]):
        yield path.read_bytes()
    for case in json.loads((ROOT / "tests/cases/bad.json").read_text()):
        yield case["config"].encode(errors="surrogatepass")


def arrays():
    """Small ones, in each version of the format."""
    for version, code, order in itertools.product((1, 2, 3), ("<f4", ">i4"), (False, True)):
        header = repr({"descr": code, "fortran_order": order, "shape": (2, 1, 3, 3)}).encode() + b"\n"
        length = struct.pack("<H" if version == 1 else "<I", len(header))
        yield b"\x93NUMPY" + bytes([version, 0]) + length + header + bytes(2 * 3 * 3 * 4)


def seed(folder, name, inputs, words):
    (folder / f"corpus-{name}").mkdir(exist_ok=True)
    for number, content in enumerate(inputs):
        (folder / f"corpus-{name}/seed{number}").write_bytes(content)
    (folder / f"words-{name}").write_text("".join(f"{json.dumps(word)}\n" for word in words))


def main(folder):
    keys = set(re.findall(r'"\w+"', (ROOT / "schemas/ensemble.schema.json").read_text()))
    seed(folder, "config", configs(), sorted(keys))
    seed(folder, "colormap", COLORMAPS, ["rgb_", "position", "alpha", "nan", "1e300", "255", "# "])
    seed(folder, "npy", arrays(), ["descr", "fortran_order", "shape", "<f2", "|u1"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
