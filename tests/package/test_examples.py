"""The examples against their known answers, on each device."""

import math
import unittest

from support import BUILD, REQUIRE_GPU, has_gpu, numbers, shell


class OnTheCpu(unittest.TestCase):
    device = "cpu"

    def example(self, name, options=""):
        return shell(f"./{name} '--device {self.device} {options}'", BUILD / "examples")

    def test_elasticity_converges_at_second_order(self):
        for options in ("", "--pc amg --amg-coarsest 100"):
            errors = numbers(self.example("elasticity", options), "errors")
            self.assertEqual(len(errors), 6)
            for coarse, fine in zip(errors, errors[2:], strict=False):
                self.assertAlmostEqual(math.log2(coarse / fine), 2, delta=0.05)

    def test_heat_follows_its_exact_solution(self):
        for options in ("", "--keep-preconditioner yes"):
            output = self.example("heat", options)
            self.assertEqual(numbers(output, "centre"), [1.12])
            self.assertLess(numbers(output, "error")[0], 1e-7)

    def test_matrix_free(self):
        self.assertEqual(numbers(self.example("matrix_free"), "middle"), [0.125])

    def test_preconditioner(self):
        output = self.example("preconditioner")
        self.assertLess(numbers(output, "error")[0], 1e-5)
        self.assertLessEqual(numbers(output, "iterations")[0], 10)

    def test_method(self):
        output = self.example("method", "--pc ssor --rtol 1e-11")
        self.assertEqual(numbers(output, "x"), [1, 2, 50])
        self.assertIn("cr with ssor", output)


@unittest.skipUnless(REQUIRE_GPU or has_gpu(), "no GPU")
class OnTheGpu(OnTheCpu):
    device = "cuda"

    def test_device_pointers(self):
        self.assertEqual(numbers(self.example("device_pointers"), "middle"), [0.125])
