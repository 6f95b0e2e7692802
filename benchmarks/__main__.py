"""Run benchmarks, and write their tables and pictures into the docs."""

import argparse
import importlib

PARTS = (
    "speed",
    "bare",
    "calls",
    "searches",
    "scale",
    "largest",
    "cluster",
    "serving",
    "shapes",
    "quality",
    "tables",
    "features",
    "unrelated",
    "links",
    "suggestions",
    "training",
    "papers",
    "ladders",
    "aspects",
    "pictures",
)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {PARTS}; by default all")
    for part in parser.parse_args().parts or PARTS:
        if part not in PARTS:
            parser.error(f"choose parts from {PARTS}")
        importlib.import_module(f"benchmarks.{part}").main()


if __name__ == "__main__":
    main()
