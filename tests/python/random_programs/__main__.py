"""The command behind scripts/random-programs."""

import argparse
import os
import sys
from collections import Counter

from duomask import Options

from .harness import failures, report
from .shrink import shrink
from .writer import random_program

_BATCH = 50


def main():
    parser = argparse.ArgumentParser(prog="scripts/random-programs", description="Prints the programs that fail.")
    parser.add_argument("target")
    parser.add_argument("start", type=int, help="the first seed")
    parser.add_argument("stop", type=int, help="the seed after the last")
    parser.add_argument("--size", type=int, default=3, help="about the number of statements in a program")
    parser.add_argument("--shrink", action="store_true", help="drop the statements that a failure does not need")
    arguments = parser.parse_args()
    options, seeds, kinds = Options(arguments.target), range(arguments.start, arguments.stop), Counter()
    for at in range(0, len(seeds), _BATCH):
        programs = [random_program(seed, arguments.size) for seed in seeds[at : at + _BATCH]]
        for program, fault in failures(programs, options).items():
            kinds[fault.splitlines()[0]] += 1
            if arguments.shrink:
                fault = shrink(program, fault, lambda smaller: failures([smaller], options).get(smaller))
            print(report(program, fault), flush=True)
    for kind, count in kinds.most_common():
        print(f"{count:6} {kind}")
    print(f"{kinds.total()} of {len(seeds)} programs failed on {options.target}, in {sum(os.times()[:4]):.0f} CPU s")
    return bool(kinds)


sys.exit(main())
