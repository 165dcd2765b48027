"""The source archive and a clone: each is built, installed and deleted, and then used."""

import os
import shutil

from support import MAKE, ROOT, VERSION, Case, shell


class Sources(Case):
    def check_sources(self, tree):
        prefix, examples = self.folder / "prefix", self.folder / "examples"
        shell(
            f"{MAKE} -j{os.cpu_count()} install BUILD=build CUDA=0 SANITIZE= CFLAGS=-O0 PREFIX={prefix}",
            tree,
            MAKEFLAGS="",
        )
        (tree / "examples").rename(examples)
        shutil.rmtree(tree)
        self.check_command(prefix)
        for check in (self.check_c, self.check_cmake, self.check_fortran):
            check(prefix, examples)

    def test_the_archive(self):
        shell(f"tar -xzf {os.environ['ARCHIVE']}", self.folder)
        self.check_sources(self.folder / f"krysp-{VERSION}")

    def test_a_clone(self):
        if not (ROOT / ".git").exists():
            self.skipTest("this is no git checkout")
        shell(f"git clone -q {ROOT.as_uri()} clone", self.folder)
        self.check_sources(self.folder / "clone")
