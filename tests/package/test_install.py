"""What `make install` leaves, and programs built against it."""

import re

from support import FUNCTIONS, HEADER, MAKE, ROOT, VERSION, Case, installed, needs, shell

EXAMPLES = ROOT / "examples"
MODULE = (ROOT / "include/krysp.f90").read_text()
CODE = re.sub(r"/\*.*?\*/", "", HEADER, flags=re.S)


class Installed(Case):
    def test_the_command_solves(self):
        self.check_command(installed())

    @needs("pkg-config")
    def test_c_solves_and_needs_the_versioned_library(self):
        self.check_c(installed(), EXAMPLES)
        self.assertIn(f"[libkrysp.so.{VERSION.rpartition('.')[0]}]", self.shell("readelf -d solve"))
        self.assertEqual(self.shell("pkg-config --modversion krysp").strip(), VERSION)

    @needs("pkg-config", "gfortran")
    def test_fortran_solves(self):
        self.check_fortran(installed(), EXAMPLES)

    @needs("cmake", "c++")
    def test_a_staged_tree_serves_cmake_and_uninstalls(self):
        where = f"DESTDIR={self.folder}/stage PREFIX=/opt/krysp LIBDIR=/opt/krysp/lib"
        shell(f"{MAKE} install {where}", ROOT)
        prefix = self.folder / "stage/opt/krysp"
        self.assertIn("prefix=/opt/krysp\n", (prefix / "lib/pkgconfig/krysp.pc").read_text())
        self.check_cmake(prefix, EXAMPLES)
        shell(f"{MAKE} uninstall {where}", ROOT)
        self.assertEqual([path for path in prefix.rglob("*") if not path.is_dir()], [])

    def test_the_libraries_export_the_api_and_nothing_else(self):
        for library in ("--dynamic libkrysp.so", "--extern-only libkrysp.a"):
            table = shell(f"nm --defined-only {library}", installed() / "lib")
            self.assertEqual(set(re.findall(r"^\w+ \w (\S+)$", table, re.M)), FUNCTIONS)

    @needs("c++")
    def test_the_header_is_clean_in_c99_and_cxx11(self):
        for compiler in ("cc -std=c99 -Wstrict-prototypes -x c", "c++ -std=c++11 -x c++"):
            self.shell(
                f"{compiler} -pedantic -Wall -Wextra -Werror -fsyntax-only {installed()}/include/krysp.h"
            )


class FortranModule(Case):
    def test_it_has_every_call(self):
        bound = set(re.findall(r"(?:function|subroutine) (krysp_\w+)", MODULE))
        self.assertEqual(FUNCTIONS - bound, {"krysp_option_at", "krysp_option_choice"})

    @needs("gfortran")
    def test_its_constants_and_layouts_are_the_headers(self):
        constants = re.findall(r"KRYSP_(?!FOR_)\w+", " ".join(re.findall(r"enum \{[^}]*", CODE)))
        pairs = [(name, name) for name in constants]
        structs = {name: body for body, name in re.findall(r"struct \{([^}]*)\} krysp_(\w+);", CODE)}
        del structs["option"]
        for name, body in structs.items():
            pairs.append((f"sizeof(krysp_{name})", f"c_sizeof({name})"))
            for field in re.findall(r"(\w+)[,;]", re.sub(r"\(\*(\w+)\)\(.*\)", r"\1", body)):
                pairs.append((f"offsetof(krysp_{name}, {field})", f"loc({name}%{field}) - loc({name})"))
        (self.folder / "layout.c").write_text(
            "#include <krysp.h>\n#include <stddef.h>\n#include <stdio.h>\nint main(void) {\n"
            + "".join(f'printf("{c} %d\\n", (int){c});\n' for c, _ in pairs)
            + "}\n"
        )
        (self.folder / "layout.f90").write_text(
            "use krysp\nimplicit none\n"
            + "".join(f"type(krysp_{name}) :: {name}\n" for name in structs)
            + "".join(f"print '(a, 1x, i0)', '{c}', &\n{fortran}\n" for c, fortran in pairs)
            + "end\n"
        )
        include, link = ROOT / "include", f"{installed()}/lib/libkrysp.so -Wl,-rpath,{installed()}/lib"
        in_c = self.shell(f"cc -I{include} layout.c -o layout && ./layout")
        self.assertIn("offsetof(krysp_method, iterate)", in_c)
        self.assertEqual(
            self.shell(f"gfortran {include}/krysp.f90 layout.f90 {link} -o layout && ./layout"), in_c
        )
