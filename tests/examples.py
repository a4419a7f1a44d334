"""Run the Python examples of a Markdown page, in order and in one namespace.

A block with ``>>>`` prompts must also print what it shows. Usage: python tests/examples.py PAGE
"""

import doctest
import re
import sys
from pathlib import Path


def blocks(page):
    return re.findall(
        r"^```(?:python|pycon)\n(.*?)^```", Path(page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def run(page):
    namespace, runner = {}, doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for block in blocks(page):
        if block.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(block, namespace, str(page), str(page), 0)
            assert not runner.run(test, clear_globs=False).failed
            namespace = test.globs
        else:
            exec(compile(block, str(page), "exec"), namespace)


if __name__ == "__main__":
    run(sys.argv[1])
