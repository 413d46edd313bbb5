import pytest

from hegi_memory.errors import InputError
from hegi_memory.hermes import skills
from hegi_memory.util.yamlfile import parse_yaml


def doubling(line):
    return "a0: &a0 {x: 1}\n" + "".join(line.format(n=n + 1, m=n) for n in range(40))


MERGES = doubling("a{n}: &a{n} {{<<: [*a{m}, *a{m}]}}\n")
AS_KEYS = doubling("? &a{n} [*a{m}, *a{m}]\n: 1\n")
TEXTS = f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 40_000}]"


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("text", [MERGES, AS_KEYS, TEXTS], ids=["merges", "keys", "texts"])
def test_a_small_file_that_expands_without_end_is_refused(text, strict):
    with pytest.raises(InputError, match="expands past the limit"):
        parse_yaml(text, "config.yaml", strict=strict)


def test_so_is_a_skills_front_matter():
    with pytest.raises(ValueError, match="front matter"):
        skills.parse(f"---\nname: a\ndescription: b\n{MERGES}---\nBody")
