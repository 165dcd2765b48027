"""Runs the named suites of this folder. `make test-package` and `make distcheck` set the environment."""

import sys
import unittest

names = [f"test_{suite}" for suite in sys.argv[1:]]
result = unittest.TextTestRunner(verbosity=0).run(unittest.defaultTestLoader.loadTestsFromNames(names))
failed = len({getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors})
for test, why in result.skipped:
    print(f"Skipped {test.id()}: {why}")
passed = result.testsRun - failed - len(result.skipped)
print(f"package: {passed} passed, {failed} failed, {len(result.skipped)} skipped")
sys.exit(failed > 0 or passed == 0)
