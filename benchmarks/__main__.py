"""Run benchmarks, and print their tables. Graphs are downloaded on first use."""

import argparse
import importlib
import os

# Each part's module, and what it measures.
PARTS = {
    "words": ("nodes", "words on nodes, beside DeepGraphInfomax and smoothing by hand"),
    "text": ("text", "raw text, beside tf-idf; needs WordNet"),
    "sentences": ("text", "pretrained sentence vectors beside words; needs WordNet"),
    "tables": ("nodes", "tables on nodes, beside neighbour means"),
    "bare": ("nodes", "no attributes, beside ProNE, Cleora, scikit-network and gensim"),
    "trees": ("features", "neighbour features under gradient boosting"),
    "events": ("features", "the guide's recipe on timed ratings"),
    "suggestions": ("links", "items for users, beside implicit"),
    "links": ("links", "hidden edges, beside popularity"),
    "headline": ("headline", "the README's table and figure, from the benchmarks page"),
    "scale": ("scale", "a million nodes, beside release 0.2.0"),
    "largest": ("largest", "ten million nodes in memory; needs 24 GiB"),
    "cluster": ("cluster", "three million nodes on Dask workers of 2 GiB"),
    "serving": ("serving", "one new node at a time"),
    "searches": ("searches", "a parallel GridSearchCV"),
    "shapes": ("shapes", "hubs, rings, many layers and a million columns"),
    "calls": ("calls", "cold starts, files, and a search over smoothing"),
    "training": ("training", "what training adds"),
    "unrelated": ("unrelated", "edges that say nothing"),
    "ladders": ("ladders", "from each paper's settings to our defaults"),
    "published": ("published", "as_published() beside each paper's figures"),
    "papers": ("papers", "the defaults without each of their parts"),
    "attention": ("attention", "whether DMGI's attention ranks the layers"),
    "aspects": ("aspects", "whether Asp2Vec's aspects show communities"),
    "pictures": ("pictures", "the other pictures in the docs"),
}


def main():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="parts:\n" + "\n".join(f"  {k:12} {text}" for k, (_, text) in PARTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="+", choices=[*PARTS, "all"], metavar="PART", help="or all")
    parser.add_argument("--write", action="store_true", help="put the results in the docs")
    parser.add_argument("--data", metavar="FOLDER", help="where downloads are kept")
    arguments = parser.parse_args()
    if arguments.data:
        os.environ["SKEMBED_DATA"] = arguments.data
    importlib.import_module("benchmarks.reporting").WRITES = arguments.write
    for part in PARTS if "all" in arguments.parts else arguments.parts:
        getattr(importlib.import_module(f"benchmarks.{PARTS[part][0]}"), part)()


if __name__ == "__main__":
    main()
