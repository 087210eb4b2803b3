"""The command line of `scripts/figures`."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import jinja2

from benchmarks.kernels import ROOT
from benchmarks.pages import figures
from duomask import DuomaskError
from duomask.support.files import write_all

PAGES = ("performance", "papers")


def render(page: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: f"{value:,}" if isinstance(value, int) else value,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(f"{page}.md.j2").render({name: getattr(figures, name) for name in figures.__all__})


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/figures", description="Measure the manual's figures again.")
    parser.add_argument("page", nargs="?", choices=PAGES, help="default: both")
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if a page is stale")
    options = parser.parse_args()
    pages = [options.page] if options.page else PAGES
    with ProcessPoolExecutor(len(pages)) as pool:
        texts = {ROOT / f"docs/{page}.md": text for page, text in zip(pages, pool.map(render, pages), strict=True)}
    if not options.check:
        write_all(texts)
    elif stale := [path.name for path, text in texts.items() if path.read_text() != text]:
        sys.exit(f"stale: {', '.join(stale)}. Run scripts/figures and commit the result.")


if __name__ == "__main__":
    try:
        main()
    except DuomaskError as error:
        print(error, file=sys.stderr)
        sys.exit(error.status)
