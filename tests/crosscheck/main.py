"""Usage: main.py BUILD [WORD...]

Runs each function named check_* in the check_*.py files beside this one, or those whose name holds
one of the words. A check takes the build folder and a scratch folder, compares Lathe with an
independent package, and returns a line that says how close they came.
"""

import importlib
import sys
import tempfile
import traceback
from pathlib import Path


def main() -> int:
    build, words = Path(sys.argv[1]).resolve(), sys.argv[2:] or [""]
    passed = failed = 0
    for path in sorted(Path(__file__).parent.glob("check_*.py")):
        for name, check in vars(importlib.import_module(path.stem)).items():
            label = f"{path.stem}.{name}"
            if not name.startswith("check_") or not any(word in label for word in words):
                continue
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    print(f"ok    {label}: {check(build, Path(scratch))}", flush=True)
                    passed += 1
                except Exception:
                    print(f"FAIL  {label}\n{traceback.format_exc()}", flush=True)
                    failed += 1
    print(f"{passed} passed, {failed} failed")
    return int(failed > 0 or passed == 0)


if __name__ == "__main__":
    sys.exit(main())
