"""Compiles and runs the code of the manual. An `output` block is what the block before it must print."""

import re

from support import BUILD, HEADER, ROOT, Case, installed, needs, shell

CALLS = re.findall(r"^krysp_status (krysp_\w+)\(", HEADER, re.M)
FRAME = """
#include <krysp.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
static krysp_solver *solver;
static void check(krysp_status status) {
    if (status) fprintf(stderr, "%%s\\n", krysp_message(solver)), exit(1);
}
%(checks)s
%(functions)s
int main(void) {
    int n = 4;
    int32_t row_start[] = {0, 2, 5, 8, 10}, columns[] = {0, 1, 0, 1, 2, 1, 2, 3, 2, 3};
    double values[] = {2, -1, -1, 2, -1, -1, 2, -1, -1, 2}, b[] = {1, 2, 3, 4}, x[4] = {0};
    krysp_create(&solver);
    krysp_set_csr(solver, n, row_start, columns, values);
%(statements)s
    krysp_destroy(solver);
}
"""


def blocks(page):
    """Language, code and expected output."""
    found = re.findall(r"^```(\w*)\n(.*?)^```$", (ROOT / "docs" / page).read_text(), re.M | re.S)
    for (language, code), (following, text) in zip(found, [*found[1:], ("", "")], strict=True):
        if language not in ("", "output"):
            yield language, code, text if following == "output" else None


def program(fragment):
    """Its functions go before main, and every call must succeed."""
    functions, statements = re.fullmatch(
        r"((?:.*^static [^\n]*\{\n.*?^\}\n)?)(.*)", fragment, re.M | re.S
    ).groups()
    checks = "\n".join(f"#define {call}(...) check({call}(__VA_ARGS__))" for call in CALLS)
    return FRAME % {"checks": checks, "functions": functions, "statements": statements}


class Docs(Case):
    def check_fragments(self, page):
        fragments = list(blocks(page))
        self.assertTrue(fragments)
        include, lib = installed() / "include", installed() / "lib"
        for _, code, expected in fragments:
            with self.subTest(code=code):
                (self.folder / "fragment.c").write_text(program(code))
                output = self.shell(
                    f"cc -std=c99 -pedantic -Wall -Wno-unused-variable -Werror fragment.c -I{include} "
                    f"-L{lib} -Wl,-rpath,{lib} -lkrysp -lm -o fragment && ./fragment"
                )
                if expected:
                    self.assertEqual(output, expected)

    def test_the_c_api(self):
        self.check_fragments("c-api.md")

    def test_the_options(self):
        self.check_fragments("options.md")
        tables = (ROOT / "docs/options.md").read_text().partition("-->\n")[2]
        self.assertEqual(tables, shell(f"{BUILD}/tests-options", ROOT), "run `make docs-options`")

    @needs("pkg-config", "cmake", "gfortran")
    def test_getting_started(self):
        """A block of source names its file in its first line."""
        outputs = []
        for language, code, expected in blocks("getting-started.md"):
            if language != "sh":
                (self.folder / code.split()[1]).write_text(code)
                continue
            outputs.append(self.shell(code))
            if expected:
                self.assertEqual(outputs[-1], expected)
        self.assertEqual(sum(output.endswith("x = 1 2 3\n") for output in outputs), 3)
