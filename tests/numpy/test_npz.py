"""test_npz.py COMMAND...: NumPy writes archives, the command copies them through Missive, and NumPy reads them."""
import io
import pathlib
import struct
import subprocess
import sys
import tempfile
import unittest
import zipfile

import numpy

from test_numpy import SCALARS, random_array, raw

COMMAND = sys.argv[1:]


def npy_bytes(array):
    file = io.BytesIO()
    numpy.save(file, array)
    return file.getvalue()


class Archives(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(dir=".")
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name).resolve()
        self.source = self.folder / "source.npz"
        self.target = self.folder / "target.npz"

    def copy(self, *options):
        return subprocess.run([*COMMAND, *options, self.source, self.target], capture_output=True, text=True,
                              errors="replace")

    def check_local_headers(self):
        """zipfile takes the checksums and sizes from the directory, but other readers take these."""
        content = self.target.read_bytes()
        end = 0
        with zipfile.ZipFile(self.target) as archive:
            for entry in archive.infolist():
                self.assertEqual(entry.header_offset, end)
                checksum, name, extra = struct.unpack_from("<14xI8xHH", content, end)
                sizes = struct.unpack_from("<HHQQ", content, end + 30 + name)
                self.assertEqual((checksum, *sizes), (entry.CRC, 1, 16, entry.file_size, entry.file_size))
                end += 30 + name + extra + entry.file_size

    def test_every_type_and_order_in_every_spread(self):
        members = {}
        for spread in "array", "parts", "value":
            for name in SCALARS:
                members[f"{spread} {name}"] = random_array(numpy.dtype(name), (7, 5))
            for shape in [(), (1,), (0, 4), (4, 0), (300, 701), (9, 2, 3)]:
                members[f"{spread} {shape}"] = random_array(numpy.dtype("f8"), shape)
            members[f"{spread} Fortran"] = numpy.asfortranarray(random_array(numpy.dtype("i4"), (30, 7, 500)))
            members[f"{spread} swapped"] = random_array(numpy.dtype(">u2"), (100001,))
            members[f"{spread} records"] = random_array(numpy.dtype("f8,u1,i4"), (20001,))
        members["large"] = random_array(numpy.dtype("f4"), (1500, 1500))
        members["../\u03b8 \U0001f30a/%s'\"\\"] = numpy.arange(3)
        numpy.savez(self.source, **members)

        result = self.copy()
        self.assertEqual(result.returncode, 0, result.stderr)
        self.check_local_headers()
        with numpy.load(self.target) as copy:
            self.assertEqual(copy.files, list(reversed(members)))
            for name, array in members.items():
                with self.subTest(name=name):
                    native = array.dtype.newbyteorder("=")
                    is_flat = name.startswith(("parts", "value")) or array.ndim == 0
                    self.assertEqual(copy[name].shape, (array.size,) if is_flat else array.shape)
                    self.assertEqual(copy[name].dtype, f"V{array.itemsize}" if native.names else native)
                    self.assertTrue(raw(copy[name]) == raw(array if array.dtype.isnative else array.astype(native)))

    def test_other_members_do_not_hinder_the_good_ones(self):
        with zipfile.ZipFile(self.source, "w") as archive:
            archive.comment = b"PK\5\6 in a comment, which is long enough for a record"
            archive.writestr("skip packed.npy", npy_bytes(numpy.arange(9)), zipfile.ZIP_DEFLATED)
            archive.writestr("skip objects.npy", npy_bytes(numpy.array([{}, 1])))
            archive.writestr("skip notes.txt", "hello")
            archive.writestr("skip" + "g" * 300, npy_bytes(numpy.arange(9)))
            archive.writestr("good.npy", npy_bytes(numpy.arange(5)))
        result = self.copy()
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(result.stdout,
                         r"good good\nbad skipg+\.\.\.\nbad skip notes.txt\nbad skip objects\nbad skip packed\n")
        with numpy.load(self.target) as copy:
            self.assertEqual(copy["good"].tolist(), [0, 1, 2, 3, 4])

    def test_an_empty_archive_opens(self):
        numpy.savez(self.source)
        self.assertEqual(self.copy().returncode, 0)
        with numpy.load(self.target) as copy:
            self.assertEqual(copy.files, [])

    def test_the_last_member_of_a_name_counts(self):
        with zipfile.ZipFile(self.source, "w") as archive, self.assertWarns(UserWarning):
            for name, value in ("a", 1), ("u", 2), ("z", 3), ("u", 4):
                archive.writestr(f"{name}.npy", npy_bytes(numpy.array([value])))
        self.assertEqual(self.copy().returncode, 0)
        with numpy.load(self.target) as copy:
            self.assertEqual({name: copy[name][0] for name in copy.files}, {"a": 1, "u": 4, "z": 3})

    def test_a_compressed_member_is_refused_by_name(self):
        numpy.savez_compressed(self.source, pressure=numpy.zeros(1000))
        result = self.copy()
        self.assertNotEqual(result.returncode, 0)
        self.assertIn('member "pressure": it is compressed', result.stderr)

    def test_a_killed_save_keeps_the_old_file(self):
        numpy.savez(self.source, u=numpy.ones((700, 900)), value=2)
        numpy.savez(self.target, value=1)
        old = self.target.read_bytes()
        self.assertNotEqual(self.copy("--die").returncode, 0)
        self.assertEqual(len(list(self.folder.glob("*.part"))), 1)
        self.assertEqual(self.target.read_bytes(), old)

    def test_the_kept_checkpoint_opens(self):
        with numpy.load(pathlib.Path(__file__).parents[1] / "jobs" / "checkpoint-0.1.npz") as kept:
            self.assertEqual((kept["step"].shape, int(kept["step"]), float(kept["time"])), ((), 1200, 0.125))
            self.assertEqual(kept["u"].tolist(), numpy.arange(35).reshape(5, 7).tolist())
            self.assertEqual(kept["\u03be"].tolist(), [[i, i / 2, -i] for i in range(10)])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
