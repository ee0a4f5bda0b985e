"""Give the fuzzer its start in a folder: small arrays in each version of the format."""

import itertools
import struct
import sys
from pathlib import Path

for number, (version, code, order) in enumerate(itertools.product((1, 2, 3), ("<f4", ">i4"), (False, True))):
    header = repr({"descr": code, "fortran_order": order, "shape": (2, 1, 3, 3)}).encode() + b"\n"
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    content = b"\x93NUMPY" + bytes([version, 0]) + length + header + bytes(2 * 3 * 3 * 4)
    Path(sys.argv[1], f"seed{number}").write_bytes(content)
