"""What a kernel's machine code costs, read from the output of NVIDIA's assembler and disassembler."""

import re
from dataclasses import dataclass

ARITHMETIC = ("FADD", "FMUL", "FFMA")
SPILLS = ("LDL", "STL")


@dataclass
class Cost:
    registers: int
    spilled_bytes: int  # anywhere in the kernel
    loop_spills: int  # loads and stores of local memory, in all loops
    instructions: float  # a cell, in the main loop
    arithmetic: float  # the part of those that adds or multiplies


def loops(listing: str) -> list[list[str]]:
    """The opcodes from each label to the last branch back to it, without those of loops inside it.

    Both ways of a branch count.
    """
    opcodes: list[str] = []
    labels: dict[str, int] = {}
    spans: dict[int, int] = {}
    last_exit = 0
    for line in listing.splitlines():
        if label := re.match(r"(\.L\w+):", line):
            labels[label[1]] = len(opcodes)
        elif instruction := re.match(r"\s+/\*[0-9a-f]+\*/\s+(@\S+ +)?(\w+)", line):
            opcodes.append(instruction[2])
            if instruction[2] == "EXIT" and not instruction[1]:
                last_exit = len(opcodes)
            target = re.search(r"BRA.*`\((\S+)\)", line)
            # The compiler puts rare paths after the exit, and they always jump back over it.
            if target and target[1] in labels and (instruction[1] or labels[target[1]] >= last_exit):
                spans[labels[target[1]]] = len(opcodes)
    bodies = []
    for start, end in spans.items():
        inner = {
            i for first, last in spans.items() if start < first and last <= end for i in range(first, last)
        }
        bodies.append([opcodes[i] for i in range(start, end) if i not in inner])
    return bodies


def count(opcodes: list[str], wanted: tuple[str, ...]) -> int:
    return sum(opcode in wanted for opcode in opcodes)


def sections(text: str, heading: str) -> dict[str, str]:
    """What follows each heading, by the name that the heading's group holds."""
    parts = re.split(heading, text)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def numbers(pattern: str, text: str, kernel: str) -> list[int]:
    found = re.search(pattern, text)
    if not found:
        raise ValueError(f"nothing like '{pattern}' was found for {kernel}")
    return [int(group) for group in found.groups()]


def costs(ptx: str, assembler_log: str, disassembly: str) -> dict[str, Cost]:
    """By mangled name. Only kernels that call describe_kernel count."""
    logs = sections(assembler_log, r"Compiling entry function '(\w+)'")
    listings = sections(disassembly, r"\n\.text\.(\w+):")
    found = {}
    for name, source in sections(ptx, r"\.entry (\w+)").items():
        described = re.search(r"wavegen: (\d+) cells", source)
        if not described:
            continue
        cells = int(described[1])
        bodies = loops(listings[name])
        if not any(count(body, ARITHMETIC) for body in bodies):
            raise ValueError(f"{name} has no loop that does arithmetic")
        main = max(bodies, key=lambda body: count(body, ARITHMETIC))
        found[name] = Cost(
            registers=numbers(r"Used (\d+) registers", logs[name], name)[0],
            spilled_bytes=numbers(r"(\d+) bytes spill stores", logs[name], name)[0],
            loop_spills=sum(count(body, SPILLS) for body in bodies),
            instructions=round(len(main) / cells, 2),
            arithmetic=round(count(main, ARITHMETIC) / cells, 2),
        )
    return found
