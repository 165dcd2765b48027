import gzip
import os
import resource

from support import A_TEXT, Case, X


class Writing(Case):
    def test_a_full_disk_is_an_error(self):
        self.write("x.mtx", "old")
        self.refused(["convert", "A.mtx", "/dev/full"], "/dev/full: No space")
        self.refused(["solve", "A.mtx", "-o", "x.mtx", "--plot", "/dev/full"], "No space")
        with open("/dev/full", "w") as full:
            self.refused(["solve", "A.mtx", "-o", "x.mtx"], "No space", stdout=full)

    def test_a_write_that_fails_halfway_leaves_the_old_file(self):
        def limit_size():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

        self.refused(["generate", "convection3d:25", "A.mtx"], "too large", preexec_fn=limit_size)

    def test_a_bad_name_is_refused_before_the_work(self):
        self.refused(["solve", "missing.mtx", "-o", "no/x.mtx"], "cannot write no/x.mtx")
        self.refused(["solve", "missing.mtx", "-o", "."], "directory")
        self.refused(["solve", "missing.mtx", "-o", ""], "cannot write")

    def test_no_file_of_the_command_is_overwritten(self):
        (self.folder / "link").symlink_to("A.mtx")
        self.refused(["solve", "A.mtx", "-o", "link"], "also an input")
        self.refused(["solve", "A.mtx", "-o", "x", "--history", "./x"], "another output")
        self.refused(["solve", "A.mtx", "-o", "-", "--json"], "standard output")

    def test_a_link_is_followed_and_permissions_stay(self):
        (self.folder / "sub").mkdir()
        link, target = self.folder / "sub/link", self.folder / "target"
        link.symlink_to("../target")
        self.krysp("convert", "A.mtx", "sub/link", umask=0o027)
        self.assertEqual(target.stat().st_mode & 0o777, 0o640)
        target.write_text("old")
        target.chmod(0o604)
        self.krysp("convert", "A.mtx", "sub/link")
        self.assertTrue(link.is_symlink())
        self.assertEqual((target.read_text(), target.stat().st_mode & 0o777), (A_TEXT, 0o604))

    def test_standard_output_gets_only_the_file(self):
        done = self.krysp("solve", "A.mtx", "b.txt", "-o", "/dev/stdout")
        self.assert_columns(done.stdout, X)
        self.assertIn("converged", done.stderr)
        with open(self.folder / self.write("log", "before\n"), "a") as log:
            self.krysp("convert", "A.mtx", "/dev/stdout", stdout=log)
        self.assertEqual(self.read("log"), "before\n" + A_TEXT)

    def test_a_named_pipe_stays_a_pipe(self):
        os.mkfifo(self.folder / "pipe")
        with open(os.open(self.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
            self.krysp("convert", "A.mtx", "pipe")
            self.assertEqual(pipe.read(), A_TEXT)

    def test_the_solution_survives_a_reader_that_has_left(self):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "w") as pipe:
            self.krysp("solve", "A.mtx", "b.txt", "-o", "x.mtx", stdout=pipe)
        self.assert_columns(self.read("x.mtx"), X)

    def test_gzip(self):
        self.krysp("convert", "A.mtx", "A.mtx.gz")
        self.assertEqual(gzip.decompress(self.files()["A.mtx.gz"]).decode(), A_TEXT)
