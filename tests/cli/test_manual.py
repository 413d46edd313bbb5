"""What the manual says that code can check. `scripts/reference.py --check` has the references."""

import re
from pathlib import Path

import yaml

from hegi_memory import __version__
from hegi_memory.admin import doctor
from hegi_memory.config import parse_config

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_each_example_configuration_loads(world):
    examples = re.findall(r"```yaml\n(.*?)```", page("docs/configuration.md"), re.DOTALL)

    configs = [parse_config(yaml.safe_load(example), world.home) for example in examples]

    assert [config.uses_telegram for config in configs] == [False, True, True]


def test_the_operations_page_lists_exactly_the_checks_of_doctor():
    code = Path(doctor.__file__).read_text("utf-8")
    first_cells = re.findall(r"^\|(.*?)\|", page("docs/operations.md").split("## Doctor")[1], re.M)

    assert set(re.findall(r"`(\w+)`", "".join(first_cells))) == set(
        re.findall(r'Check\(\s*"(\w+)"', code)
    )


def test_the_manifest_has_the_version_of_the_package():
    assert yaml.safe_load(page("plugin.yaml"))["version"] == __version__


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", page(path), re.M)
        return {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}

    broken = []
    for source in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page(source)):
            target = source.parent / name if name else source
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{source.name}: {name}#{anchor}")

    assert broken == []
