"""Runs the command line's tests on the binary named by KRYSP. Arguments select tests by name."""

import sys
import unittest
from pathlib import Path

loader = unittest.TestLoader()
loader.testNamePatterns = [f"*{word}*" for word in sys.argv[1:]] or None
result = unittest.TextTestRunner(verbosity=0).run(loader.discover(str(Path(__file__).parent)))
broken = [test for test, _ in result.failures + result.errors]
failed = len({getattr(test, "test_case", test).id() for test in broken})
passed = result.testsRun - failed - len(result.skipped)
print(f"cli: {passed} passed, {failed} failed, {len(result.skipped)} skipped")
sys.exit(failed > 0 or passed == 0)
