"""Where the callback decodes, and how it behaves in processes that fork."""

import os

import numpy as np
import pytest
from helpers import (
    accuracy,
    assert_same_bits,
    double,
    field,
    flipped,
    read,
    replace_chunk,
    run,
    run_python,
    stored_chunk,
    write,
)

READ = "import helpers, sys; helpers.read(sys.argv[1])"

START_CUDA = """
import ctypes, helpers, os, sys
driver = ctypes.CDLL("libcuda.so.1")
assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0) == 0
"""

READ_IN_FORKED_CHILDREN = """
import helpers, multiprocessing, sys
with multiprocessing.get_context("fork").Pool(3) as pool:
    results = pool.map(helpers.read, [sys.argv[1]] * 6)
expected = helpers.read(sys.argv[1])
assert all((result == expected).all() for result in results)
"""


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """One chunk of 16 MiB."""
    path = tmp_path_factory.mktemp("devices") / "large.h5"
    write(path, field((64, 256, 256)), accuracy())
    return path


def test_without_a_gpu_cuda_fails_and_auto_does_not(large):
    result = run_python(READ, large, check=False, H5WARP_DEVICE="cuda", CUDA_VISIBLE_DEVICES="")
    assert result.returncode == 1
    assert "H5WARP_DEVICE asks for a GPU, but" in result.stderr
    assert "on cpu" in run_python(READ, large, H5WARP_LOG="1", CUDA_VISIBLE_DEVICES="").stderr


def test_a_misspelled_device_fails_reads_but_never_writes(path, monkeypatch, capfd):
    monkeypatch.setenv("H5WARP_DEVICE", "gpu")
    write(path, field(), accuracy())
    with pytest.raises(OSError, match="read data"):
        read(path)
    assert "H5WARP_DEVICE=gpu is not one of auto, cpu, cuda and cuda:N" in capfd.readouterr().err


def test_auto_does_not_search_for_the_driver_at_every_chunk(path):
    write(path, field((64, 256, 256)), accuracy(), chunks=(1, 256, 256))
    trace = run_python(READ, path, LD_DEBUG="libs", H5WARP_LOG="1").stderr
    assert trace.count("has not started CUDA") == 64
    assert trace.count("find library=libcuda.so.1") <= 1


@pytest.mark.needs("cc")
def test_auto_notices_a_driver_that_is_loaded_between_reads(large, tmp_path):
    if "built without CUDA" in run_python(READ, large, check=False, H5WARP_DEVICE="cuda").stderr:
        pytest.skip("needs a build with CUDA")
    source, driver = tmp_path / "mock.c", tmp_path / "mock.so"
    source.write_text('int puts(const char*); int cuDeviceGetCount(int* count) { puts("asked"); return 3; }')
    run("cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", source, "-o", driver)
    script = f"{READ}; {READ}; import ctypes; ctypes.CDLL(sys.argv[2]); {READ}"
    assert run_python(script, large, driver, H5WARP_THREADS="1").stdout == "asked\n"


def test_nothing_is_printed_unless_asked(large):
    assert run_python(READ, large).stderr == ""


def test_the_portable_path_can_be_forced(large, monkeypatch, capfd):
    expected = read(large)
    for name, value in {"DEVICE": "cpu", "SIMD": "portable", "THREADS": "1", "LOG": "1"}.items():
        monkeypatch.setenv(f"H5WARP_{name}", value)
    assert_same_bits(read(large), expected)
    assert "on cpu (portable, threads: 1)" in capfd.readouterr().err


@pytest.mark.parametrize(("cap", "cpus"), [("", 1), ("1", 2), ("", 2), ("64", 2)])
def test_threads_are_bounded_by_the_cap_and_the_cpus(large, cap, cpus):
    if len(os.sched_getaffinity(0)) < cpus:
        pytest.skip(f"needs {cpus} CPUs")
    script = f"""
        import helpers, os, sys
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:{cpus}])
        before = len(os.listdir("/proc/self/task"))
        for _ in range(3):
            helpers.read(sys.argv[1])
        print(1 + len(os.listdir("/proc/self/task")) - before)
    """
    assert int(run_python(script, large, H5WARP_THREADS=cap).stdout) == min(int(cap or cpus), cpus)


def test_children_forked_after_a_read_can_read(large):
    log = run_python(READ + READ_IN_FORKED_CHILDREN, large, H5WARP_LOG="1").stderr
    assert log.count("decoded") == 8


def test_a_file_left_open_is_encoded_at_exit(path):
    script = """
        import h5py, helpers, sys
        file = h5py.File(sys.argv[1], "w", rdcc_nbytes=1 << 26)
        options = dict(compression=helpers.FILTER_ID, compression_opts=(15,), chunks=(40, 100, 100))
        dataset = file.create_dataset("data", data=helpers.field((40, 100, 100)), **options)
    """
    run_python(script, path)
    assert_same_bits(read(path), field((40, 100, 100)))


@pytest.mark.usefixtures("gpu")
class TestWithGpu:
    @pytest.mark.parametrize("dtype", ["<f4", ">f8", "<i4", "<i8", "<u2"])
    @pytest.mark.parametrize("shape", [(30001,), (190, 301), (20, 50, 70), (5, 12, 30, 41)])
    def test_cuda_equals_cpu_bit_for_bit(self, path, monkeypatch, capfd, shape, dtype):
        values = (100 * field(shape)).astype(dtype)
        values[np.sin(np.arange(values.size) / 50).reshape(shape) > 0.8] = 999
        chunks = tuple(length // 2 + 1 for length in shape)
        monkeypatch.setenv("H5WARP_LOG", "1")
        for words in (
            (111, *double(7)),
            (112, 20),
            (113, *double(4)),
            (114, 1, 300, 24, 0),
            (15,),
            (),
            (102, *double(4)),
            (3, 9),
        ):
            write(path, values, words, chunks=chunks, fillvalue=999)
            monkeypatch.setenv("H5WARP_DEVICE", "cpu")
            expected = read(path)
            capfd.readouterr()
            monkeypatch.setenv("H5WARP_DEVICE", "cuda")
            assert_same_bits(read(path), expected)
            assert all("on cuda:0" in line for line in capfd.readouterr().err.splitlines() or [""])

    def test_damage_is_an_error(self, path):
        write(path, field(), accuracy())
        replace_chunk(path, flipped(stored_chunk(path), 9000))
        result = run_python(READ, path, check=False, H5WARP_DEVICE="cuda:0")
        assert result.returncode == 1
        assert "damaged chunk: its data fails the checksum" in result.stderr

    def test_auto_never_starts_cuda(self, large):
        script = READ + "; assert 'libcuda' not in open('/proc/self/maps').read()"
        log = run_python(script, large, H5WARP_LOG="1", H5WARP_THREADS="1").stderr
        assert "this process has not started CUDA" in log

    def test_auto_offloads_in_a_process_that_uses_cuda(self, large):
        assert "on cuda:0" in run_python(START_CUDA + READ, large, H5WARP_LOG="1", H5WARP_THREADS="1").stderr

    @pytest.mark.parametrize("device", ["auto", "cuda"])
    @pytest.mark.parametrize(
        "starter", [START_CUDA, START_CUDA + READ], ids=["the program", "the plugin too"]
    )
    def test_children_forked_after_cuda_started_use_the_cpu(self, large, starter, device):
        options = {"H5WARP_LOG": "1", "H5WARP_THREADS": "1", "H5WARP_DEVICE": device}
        log = run_python(starter + READ_IN_FORKED_CHILDREN, large, **options).stderr
        assert log.count("on cpu") == 6
        assert "on cuda:0" in log.splitlines()[-1]
