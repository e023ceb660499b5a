"""Runs the gauntlet on each engine, and writes the results to docs/reference/capabilities.md."""

import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[1]
MODULES = {
    "chromium": "tests.end_to_end.gauntlet.test_chromium",
    "remote Chromium": "tests.browser.engines.remote.test_gauntlet",
    "auto": "tests.end_to_end.gauntlet.test_auto",
    "lite": "tests.end_to_end.gauntlet.test_lite",
}
OPENING = """# Engine capabilities

[The gauntlet](../../tests/end_to_end/gauntlet/README.md) is a set of small test pages, each a way in which
browser agents fail. This command runs it on each engine, and generates this page:

```sh
make capabilities
```

"Yes" means that the site recorded the right effect, and that the view held what it should. "Refused" means that the
call failed with `unsupported`. [Engines](../guides/engines.md) has the limits that these cases do not cover.
"""


def outcome_of(test):
    if (recorded := test.find("properties/property[@name='outcome']")) is not None:
        return recorded.get("value")
    return "FAILS" if any(child.tag in ("failure", "error", "skipped") for child in test) else "yes"


def main():
    paths = [module.replace(".", "/") + ".py" for module in MODULES.values()]
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.xml"
        options = ["-n", "2", "--dist", "loadfile", "-o", "junit_family=legacy", f"--junitxml={report}", "--tb=no"]
        # Tests that compare with the old table may fail.
        subprocess.run([sys.executable, "-m", "pytest", *options, *paths], cwd=ROOT, check=False)
        tests = list(ElementTree.parse(report).iter("testcase"))
    cases = {}
    for test in tests:
        name = test.get("name").removeprefix("test_case[").removesuffix("]")
        cases.setdefault(name, {})[test.get("classname")] = outcome_of(test)
    rows = [["Case", *MODULES], ["---"] * (len(MODULES) + 1)]
    rows += [[name, *(found[module] for module in MODULES.values())] for name, found in sorted(cases.items())]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    (ROOT / "docs/reference/capabilities.md").write_text(f"{OPENING}\n{table}", encoding="utf-8")


if __name__ == "__main__":
    main()
