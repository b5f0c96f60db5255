# SPDX-License-Identifier: MIT
"""Usage: make_pages.py LOWDOWN VERSION FOLDER

Makes the manual pages from docs/ and the public headers, so that each fact is written once.
"""

import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]

# By file in docs/. The others become verbsim-FILE(7).
NAMES = {"cli": "verbsim(1)", "api": "libverbsim(3)", "configuration": "verbsim-config(5)"}
SCENARIOS = "verbsim-scenario(5)"
FENCED = re.compile(r"(?ms)(^```.*?^```\n)")


class Page(NamedTuple):
    name: str
    summary: str
    text: str
    aliases: tuple[str, ...] = ()


class Call(NamedTuple):
    header: str
    prototype: str


def page_name(document: str) -> str:
    return NAMES.get(document, f"verbsim-{document}(7)")


def body_of(document: str) -> str:
    return (ROOT / "docs" / f"{document}.md").read_text("utf-8").partition("\n")[2]


def sections_of(document: str) -> dict[str, str]:
    parts = re.split(r"(?m)^## (.*)\n", body_of(document))
    return dict(zip(parts[1::2], parts[2::2]))


def topics() -> dict[str, str]:
    """The README's table of pages."""
    readme = (ROOT / "README.md").read_text("utf-8")
    return dict(re.findall(r"(?m)^\| \[.*\]\(docs/(\w+)\.md\) \| (.*) \|$", readme))


def public_calls() -> dict[str, Call]:
    calls = {}
    for header in sorted(ROOT.glob("*/include/verbsim/*.h")):
        for text, name in re.findall(r"(?m)^VSIM_API ([^(]*?(\w+)\([^;]*;)", header.read_text()):
            # Lines break only after a comma.
            pieces = re.sub(r"(?<!,) ", "~", " ".join(text.split()))
            prototype = textwrap.fill(pieces, 68, subsequent_indent="    ", break_long_words=False)
            calls[name] = Call(header.name, prototype.replace("~", " "))
    return calls


def call_pages() -> Iterator[Page]:
    """One for each section of the API's page that has a table of calls."""
    calls = public_calls()
    sections = sections_of("api")
    for title, text in sections.items():
        names = [name for name in re.findall(r"(?m)^\| `(\w+)\(", text) if name in calls]
        if not names:
            continue
        synopsis = "\n".join(
            [f"#include <verbsim/{calls[names[0]].header}>\n"]
            + [calls[name].prototype for name in names]
        )
        yield Page(
            f"{names[0]}(3)",
            title,
            f"## Synopsis\n\n```\n{synopsis}\n```\n\nLink with `-lverbsim -libverbs`.\n\n"
            f"## Description\n{text}\n## Conventions\n{sections['Conventions']}",
            tuple(names[1:]),
        )


def scenario_page() -> Page:
    sections = sections_of("faults")
    return Page(
        SCENARIOS,
        "Control commands to run beside a program",
        f"## Description\n{sections['Scenarios']}\n"
        "Each line is a [control command](commands.md), a [fault rule](faults.md) or a condition."
        f"\n\n## Conditions\n{sections['Conditions']}".replace("](#", "](faults.md#"),
    )


def document_pages() -> Iterator[Page]:
    for document, topic in topics().items():
        text = body_of(document).lstrip()
        if document == "cli":
            topic = "Run RDMA programs on a private fabric of software HCAs"
            text = FENCED.sub(r"## Synopsis\n\n\1\n## Description\n", text, count=1)
        elif not text.startswith("## "):
            text = f"## Description\n\n{text}"
        yield Page(page_name(document), topic, text)


def plain(text: str) -> str:
    return re.sub(r"[_<]", r"\\\g<0>", text)


def link_as_text(link: re.Match[str]) -> str:
    label, target = link.groups()
    document = re.match(r"(\w+)\.md", target)
    return f"{label} (see {page_name(document[1])})" if document else label


def table_as_list(table: re.Match[str]) -> str:
    """A terminal is too narrow for columns of sentences."""
    head, _, *rows = (
        [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        for line in table[0].splitlines()
    )
    entries = []
    term = ""
    for first, *rest in rows:
        term = first or term
        cells = [
            f"*{title}:* {cell}" if len(head) > 2 and title not in ("", "Meaning") else cell
            for title, cell in zip(head[1:], rest)
            if cell
        ]
        entries.append(f"{term}\n: " + "  \n  ".join(cells or ["None"]) + "\n")
    return "\n".join(entries)


def adapt(prose: str) -> str:
    prose = re.sub(r"\[((?:[^][`]|`[^`]*`)+)\]\(([^) ]+)\)", link_as_text, prose)
    prose = re.sub(r"`[^`]*`|_", lambda match: match[0] if match[0] != "_" else r"\_", prose)
    prose = re.sub(r"(?m)(?:^\|.*\|\n)+", table_as_list, prose)
    prose = re.sub(r"(?m)^## (.*)", lambda heading: f"\n# {heading[1].upper()}", prose)
    return re.sub(r"(?m)^#(##+) ", r"\1 ", prose)


def write(page: Page, related: list[str], lowdown: str, version: str, folder: Path) -> None:
    name, section = page.name.rstrip(")").split("(")
    parts = FENCED.split(page.text)
    parts[::2] = map(adapt, parts[::2])
    opening = plain(f"{', '.join((name, *page.aliases))} - {page.summary.replace('`', '')}")
    markdown = (
        f"# NAME\n\n{opening}\n\n{''.join(parts)}\n# SEE ALSO\n\n{plain(', '.join(related))}\n"
    )
    options = ["-Tman", "--out-no-smarty", "--parse-no-metadata", "--parse-no-autolink"]
    roff = subprocess.check_output([lowdown, *options], input=markdown, encoding="utf-8")
    # Plain ASCII, with hyphens that can be pasted into a shell.
    roff = re.sub(r"[^\0-\x7f]", lambda letter: rf"\[u{ord(letter[0]):04X}]", roff)
    roff = re.sub(r"(?m)^(?!\.).*", lambda line: re.sub(r"(?<!\\)-", r"\\-", line[0]), roff)
    # A terminal has no constant-width font to set code apart with.
    roff = re.sub(r"\\f(C|\[C\w*\]|\(C\w)", r"\\fB", roff)
    title = f'.nr HY 0\n.TH {name.upper()} {section} "" "verbsim {version}" "verbsim"\n.ad l\n'

    folder = folder / f"man{section}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.{section}").write_text(title + roff)
    for alias in page.aliases:
        (folder / f"{alias}.{section}").symlink_to(f"{name}.{section}")


def main(lowdown: str, version: str, folder: str) -> None:
    general, calls = [*document_pages(), scenario_page()], [*call_pages()]
    related = {
        NAMES["cli"]: [page.name for page in general if page.name != NAMES["cli"]],
        NAMES["api"]: [NAMES["cli"], *(page.name for page in calls)],
        **{page.name: [NAMES["cli"], NAMES["api"]] for page in calls},
    }
    for page in general + calls:
        write(page, related.get(page.name, [NAMES["cli"]]), lowdown, version, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
