"""What can be checked of the manual without running a job."""

import re
import shlex
import tomllib

import pytest
from manual_pages import PAGES, ROOT, blocks_of, heading_of, merged, prose_of, text_of

OPTION = r"(?<![\w-])--?[a-z][\w-]*"


@pytest.fixture(scope="module")
def options(program):
    listing = program("--help").partition("SUBCOMMANDS:")[2].splitlines()
    commands = [line.split()[0] for line in listing if line[2:3].isalpha()]
    helps = {command: program(command, "--help") for command in commands}
    return {
        command: set(re.findall(OPTION, " ".join(re.findall(r"^ {2,10}-.{0,28}", text, re.M))))
        for command, text in helps.items()
    }


def spans_of(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose_of(page))]


def anchors_of(path):
    titles = re.findall(r"^#+ (.*)", prose_of(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/[\w-]+\.md)\)", text_of("README.md"))
    assert set(listed) == {page for page in PAGES if page.startswith("docs/")}


@pytest.mark.parametrize("page", PAGES)
def test_the_repositorys_files_exist(page):
    pattern = r"(?<![\w/.])(?:examples|benchmarks|src|tests)/[\w/.*-]*[\w*]"
    for name in re.findall(pattern, text_of(page)):
        assert list(ROOT.glob(name)), name


@pytest.mark.parametrize("page", PAGES)
def test_commands_have_these_options(page, options):
    """Also in the prose, and in the blocks that cannot be run here."""
    lines = spans_of(page)
    for block in blocks_of(page):
        if block.language in ("sh", ""):
            text = block.text.replace("\\\n", " ")
            lines += re.sub(r"^arguments = ", "unsmear ", text, flags=re.MULTILINE).splitlines()
    for line in lines:
        if found := re.search(r"(?:^|(?<!-n)[ \"])unsmear ([a-z]+)\b([^&|>#]*)", line):
            command, rest = found.groups()
            assert command in options, line
        elif line.split()[:1] and (command := line.split()[0]) in options:
            rest = line
        else:
            continue
        assert set(re.findall(OPTION, rest)) <= options[command], line


@pytest.mark.parametrize("page", PAGES)
def test_options_in_the_prose_exist(page, options):
    of_others = {"--bind-to", "--map-by", "--steps", "--figures"}  # mpirun and `make studies`
    known = of_others.union(*options.values(), {"--version"})
    for span in spans_of(page):
        if re.match(OPTION, span):
            assert shlex.split(span)[0] in known


@pytest.mark.parametrize("page", PAGES)
def test_no_block_escapes(page):
    assert text_of(page).count("```") == 2 * len(blocks_of(page))
    for block in blocks_of(page):
        # test_manual.py runs the Python, and the embedding's tests build examples/embed.
        assert block.language in ("sh", "toml", "cpp", "cmake", "") or page == "docs/python.md"
        if not block.language:
            assert not re.search(r"^(\$ )?unsmear |^\[\w+\]$", block.text, re.MULTILINE)
        if block.language == "toml" and (heading := heading_of(block))[0] == "From":
            card = tomllib.loads(text_of(heading[1]))
            assert merged(card, tomllib.loads(block.text)) == card
