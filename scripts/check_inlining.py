#!/usr/bin/env python3
"""Fails if a kernel's AVX2 or AVX-512 path can reach `fmaf` in an x86-64 binary.

A function that is not inlined into its kernel loses the FMA instruction, and each `mul_add` in it
becomes a library call. Needs binutils.
"""

import argparse
import re
import subprocess
import sys
from collections import defaultdict, deque

FUNCTION = re.compile(r"([0-9a-f]+) <(.*)>:$")
# A direct call or jump, or a load from the table that indirect calls go through.
REFERENCE = re.compile(r"\t(?:call|j\w+|mov) +(?:\*?-?0x\w+\(%rip\)\S* +# )?([0-9a-f]+) <")
RELOCATION = re.compile(r"([0-9a-f]+) R_X86_64_\w+ +(?:\*ABS\*\+0x([0-9a-f]+)|(\w+))")


def objdump(binary: str, *options: str) -> list[str]:
    command = ["objdump", *options, binary]
    return subprocess.check_output(command, text=True).splitlines()


def call_graph(binary: str) -> tuple[dict[int, str], dict[int, set[int]]]:
    """The names of functions, and what each function or table entry refers to, by address."""
    names: dict[int, str] = {}
    callees: dict[int, set[int]] = defaultdict(set)
    for line in objdump(binary, "--dynamic-reloc"):
        if entry := RELOCATION.match(line):
            if entry[2]:
                callees[int(entry[1], 16)].add(int(entry[2], 16))
            else:
                names[int(entry[1], 16)] = entry[3]
    caller = 0
    for line in objdump(binary, "--disassemble", "--demangle", "--no-show-raw-insn"):
        if function := FUNCTION.match(line):
            caller = int(function[1], 16)
            names[caller] = function[2]
        elif reference := REFERENCE.search(line):
            callees[caller].add(int(reference[1], 16))
    return names, callees


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    names, callees = call_graph(parser.parse_args().binary)
    kernels = {address for address, name in names.items() if "::run_with_avx" in name}
    fmaf = {address for address, name in names.items() if name == "fmaf"}
    # The baseline path does call it, so finding no call would mean that this check is blind.
    if not kernels or not any(fmaf & called for called in callees.values()):
        sys.exit("the binary shows no kernels or no call of fmaf: is it stripped?")

    last_named = {address: names[address] for address in kernels}
    waiting, culprits = deque(kernels), set()
    while waiting:
        caller = waiting.popleft()
        for callee in callees[caller]:
            if callee in fmaf:
                culprits.add(last_named[caller])
            elif callee not in last_named:
                last_named[callee] = names.get(callee, last_named[caller])
                waiting.append(callee)
    if culprits:
        sys.exit(
            "kernels reach fmaf; mark these, and their callers, #[inline(always)]:\n  " + "\n  ".join(sorted(culprits))
        )
    print(f"none of {len(kernels)} vector paths of kernels reaches fmaf")


if __name__ == "__main__":
    main()
