"""make kernel-report, on machine code that is short enough to count by hand."""

from dataclasses import replace

import pytest

from bench.kernel_report import breaches
from bench.machine_code import Cost, costs

PTX = ".entry step(\n// wavegen: 2 cells\n"
LOG = "Compiling entry function 'step' for 'sm_90'\n8 bytes spill stores\nUsed 40 registers"
# One spill lies outside the loop. Inside are a loop of its own, and a rare path that comes back from the end.
CODE = """STL [R1], R2
.L_step:
FADD R0, R1, R2
.L_poll:
SYNCS P0
@!P0 BRA `(.L_poll)
@P2 BRA `(.L_rare)
.L_back:
FFMA R0, R1, R2, R3
FFMA R4, R1, R2, R3
{more}
EXIT
.L_rare:
FMUL R0, R0, R0
BRA `(.L_back)"""
COST = Cost(registers=40, spilled_bytes=8, loop_spills=0, instructions=2.5, arithmetic=1.5)
END = "@P1 BRA `(.L_step)"


def cost_with(more):
    lines = CODE.format(more=more).splitlines()
    listing = [line if line.endswith(":") else f"    /*{n:04x}*/   {line} ;" for n, line in enumerate(lines)]
    return costs(PTX, LOG, "\n.text.step:\n" + "\n".join(listing))["step"]


def test_only_the_main_loop_counts():
    assert cost_with(END) == COST
    assert cost_with("@P1 BRA `(.L_end)\nBRA `(.L_step)") == replace(COST, instructions=3)
    assert cost_with(f"@P3 LDL.64 R2, [R1]\n{END}") == replace(COST, instructions=3, loop_spills=1)


def test_code_that_cannot_be_counted_is_an_error():
    with pytest.raises(ValueError, match="no loop"):
        cost_with("NOP")


def test_a_kernel_that_does_not_describe_itself_is_left_out():
    assert costs(".entry step(", LOG, "") == {}


@pytest.mark.parametrize(
    ("found", "breach"),
    [
        ({"a": replace(COST, instructions=2.6, spilled_bytes=99)}, None),
        ({"a": replace(COST, instructions=2.63)}, "2.63 instructions"),
        ({"a": replace(COST, instructions=float("nan"))}, "nan instructions"),
        ({"a": replace(COST, loop_spills=1)}, "1 spills"),
        ({"a": COST, "b": COST}, "b has no budget"),
        ({}, "not found"),
    ],
)
def test_the_budget(found, breach):
    lines = breaches(found, {"a": 2.5})
    assert [breach in line for line in lines] == ([True] if breach else [])
