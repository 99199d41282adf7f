"""test_numpy.py COMMAND...: NumPy writes files, the command copies them through Missive, and NumPy reads them."""
import itertools
import pathlib
import subprocess
import sys
import tempfile
import unittest

import numpy

COMMAND = sys.argv[1:]
SCALARS = "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 g c8 c16 G".split()
OPAQUE = ["f2", "S5", "U3", "M8[ns]"]


def random_array(dtype, shape):
    """Any bits at all, so NaNs with payloads too."""
    count = int(numpy.prod(shape)) * dtype.itemsize
    raw = numpy.random.default_rng(count).integers(2 if dtype == bool else 256, size=count, dtype="u1")
    return raw.view(dtype).reshape(shape)


def raw(array):
    """The elements in C order, with their padding."""
    return array.view(f"V{array.itemsize}").tobytes()


class Copies(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(dir=".")
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name).resolve()
        self.cases = []

    def add(self, array, version=(1, 0), fortran=False, swapped=False):
        written = array.byteswap().view(array.dtype.newbyteorder()) if swapped else array
        path = self.folder / f"{len(self.cases)}.npy"
        with open(path, "wb") as file:
            numpy.lib.format.write_array(file, numpy.asfortranarray(written) if fortran else written, version)
        self.cases.append((path, path.with_suffix(".copy.npy"), array))

    def copy(self, *options):
        paths = [path for case in self.cases for path in case[:2]]
        return subprocess.run([*COMMAND, *options, *paths], capture_output=True, text=True, errors="replace")

    def test_every_type_order_and_version(self):
        versions = itertools.cycle([(1, 0), (2, 0), (3, 0)])
        for name, (fortran, swapped) in itertools.product(SCALARS + OPAQUE, [(True, False), (False, True)]):
            self.add(random_array(numpy.dtype(name), (7, 5, 3)), next(versions), fortran, swapped)
        for shape in [(9,), (0, 4), (1, 1), (2,) * 8, (700, 900), (3, 200000)]:
            for fortran in False, True:
                self.add(random_array(numpy.dtype("f8"), shape), fortran=fortran, swapped=fortran)
        record = numpy.dtype([("x", "f8", (3,)), ("\u03b8", [("it's", "u1"), ("b", "i4")])], align=True)
        self.add(random_array(record, (4, 6)), (3, 0))
        self.add(random_array(numpy.dtype([(f"field{i}", "u2") for i in range(5000)]), (3,)), (2, 0))
        for fields in [[("a", ("f8", (2,)), (3,)), ("b", (("u1", (2, 2)), (3,)), (5,))],
                       [("a", ([("b", "f4", (2,))], (2,)), (3,))],
                       [(("title", "a"), "f8"), ((1, "b"), "i4"), ((-1.5, "c"), "u1", (3,))],
                       [((b"'\")", "a"), "f8"), (((1, ("x,)", None)), "b"), [((2j, "c"), "i2")])],
                       [("a", "f8", (1,) * 11 + (2,)), ("b", "S0"), ("c", []), ("d", "f4", (0,))]]:
            self.add(random_array(numpy.dtype(fields), (4, 3)))

        result = self.copy()
        self.assertEqual(result.returncode, 0, result.stderr)
        for _, path, array in self.cases:
            with self.subTest(path=path.name, dtype=str(array.dtype)[:40], shape=array.shape):
                copy = numpy.load(path)
                is_scalar = array.dtype in [numpy.dtype(name) for name in SCALARS]
                self.assertEqual(copy.dtype, array.dtype if is_scalar else numpy.dtype(f"V{array.itemsize}"))
                self.assertEqual(copy.shape, array.shape)
                self.assertTrue(raw(copy) == raw(array))

    def test_one_number_loads_into_one_element(self):
        self.add(numpy.array(2.5), swapped=True)
        result = self.copy()
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(numpy.load(self.cases[0][1]).tolist(), [2.5])

    def test_a_killed_save_keeps_the_old_file(self):
        self.add(random_array(numpy.dtype("f8"), (700, 900)))
        target = self.cases[0][1]
        numpy.save(target, numpy.arange(5))
        self.assertNotEqual(self.copy("--die").returncode, 0)
        self.assertEqual(len(list(self.folder.glob("*.part"))), 1)
        self.assertEqual(numpy.load(target).tolist(), [0, 1, 2, 3, 4])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
