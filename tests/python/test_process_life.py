"""Forks, exits and missing drivers: the host process goes on, or ends as it meant to."""

import os

import h5py
import pytest
from helpers import assert_same_bits, field, read, run, run_python
from paths import BUILD

import h5warp

SHAPE = (64, 128, 128)

START = f"""
import h5py, h5warp, helpers, numpy, os, signal, sys, threading, time, traceback
values = helpers.field({SHAPE})
dataset = h5py.File(sys.argv[1])["data"]

def in_a_child(work):
    if (child := os.fork()) == 0:
        signal.alarm(60)  # Ends a child that hangs.
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0

def use_the_cpu():
    assert (h5warp.read(dataset) == values).all() and (dataset[:8] == values[:8]).all()
    assert (h5warp.compress(values[:8], h5warp.Filter())[...] == values[:8]).all()
"""


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("life") / "stored.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=field(SHAPE), chunks=(8, 128, 128), **h5warp.Filter())
    return path


def test_a_fork_while_other_threads_read_and_write(stored, device):
    script = """
array, resident = h5warp.Dataset(dataset, device=sys.argv[2]), h5warp.load(dataset)
stop, failures = threading.Event(), []
threading.excepthook = failures.append

def repeat(work):
    while not stop.is_set():
        helpers.assert_as_h5py(work(), values)

def child():
    use_the_cpu()
    assert (array.read(device="cpu") == values).all() and (resident[...] == values).all()

array[0]  # A fork in the midst of CUDA's start is the driver's business.
works = [array.read, resident.read, lambda: dataset[...]]
works.append(lambda: h5warp.compress(values, h5warp.Filter())[...])
threads = [threading.Thread(target=repeat, args=(work,)) for work in works]
for thread in threads:
    thread.start()
try:
    for _ in range(8):
        in_a_child(child)
finally:
    stop.set()
for thread in threads:
    thread.join()
assert not failures
"""
    run_python(START + script, stored, device)


def test_a_child_writes_its_own_file_and_forks_again(stored, path):
    script = """
def child():
    with h5py.File(sys.argv[2], "w") as file:
        h5warp.write(file.create_dataset("data", values.shape, "f4", **h5warp.Filter()), values)
    in_a_child(use_the_cpu)

use_the_cpu()
in_a_child(child)
"""
    run_python(START + script, stored, path)
    assert_same_bits(read(path), field(SHAPE))


def test_a_child_is_told_that_the_gpu_did_not_come_along(stored, path, gpu):
    script = """
on_gpu, resident = h5warp.read(dataset, device="cuda"), h5warp.load(dataset, device="cuda")
resident[0]

def child():
    global on_gpu, resident
    with h5py.File(sys.argv[2], "w") as file:
        target = file.create_dataset("data", values.shape, "f4", **h5warp.Filter())
        for call in (
            lambda: h5warp.read(dataset, device="cuda"),
            lambda: h5warp.read(dataset, out=on_gpu),
            lambda: h5warp.load(dataset, device="cuda"),
            lambda: resident.read(device="cpu"),
            lambda: h5warp.compress(on_gpu, h5warp.Filter()),
            lambda: h5warp.write(target, on_gpu),
        ):
            try:
                call()
            except h5warp.GpuError as error:
                print(error, flush=True)
    del on_gpu, resident
    use_the_cpu()

in_a_child(child)
helpers.assert_as_h5py(resident[...], values)
helpers.assert_as_h5py(on_gpu, values)
"""
    lines = run_python(START + script, stored, path).stdout.splitlines()
    assert lines == ["this process was forked after CUDA had started"] * 6


def test_an_exit_with_files_and_arrays_open(stored, path, place):
    script = """
array, resident = h5warp.Dataset(dataset, device=sys.argv[3]), h5warp.load(dataset, device=sys.argv[3])
results = array[...], resident[...]
file = h5py.File(sys.argv[2], "w", rdcc_nbytes=1 << 26)
target = file.create_dataset("data", values.shape, "f4", chunks=(8, 128, 128), **h5warp.Filter())
h5warp.write(target, array[:30], numpy.s_[:30])
target[30:] = values[30:]  # Stays in HDF5's cache.
sys.exit(7)
"""
    result = run_python(START + script, stored, path, place, check=False)
    assert (result.returncode, result.stderr) == (7, "")
    assert_same_bits(read(path), field(SHAPE))


@pytest.mark.parametrize(
    "call",
    ["array[...]", "array.gather(numpy.zeros((10**6, 3), int), (64, 1, 1))"],
    ids=["short reads", "a long read"],
)
def test_an_exit_while_a_daemon_thread_reads(stored, device, call):
    """As a loader's prefetching thread does. Python ends such a thread when it next asks for the GIL.

    The array is resident, since h5py waits for ever for a lock that such a thread has taken along.
    """
    script = f"""
array = h5warp.load(dataset, device=sys.argv[2])
array[0]

def prefetch():
    while True:
        {call}

class Lingers:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)  # The time that a large program takes to shut down.

sys.lingers = Lingers()
threading.Thread(target=prefetch, daemon=True).start()
time.sleep(0.1)
"""
    assert run_python(START + script, stored, device).stderr == ""


@pytest.mark.parametrize("way", ["plugin", "library", "both"])
def test_a_c_program_closes_hdf5_uses_it_again_and_exits_with_a_file_open(path, tmp_path, device, way):
    if device == "cuda":
        pytest.skip("the program reads to the host")
    options = {"HDF5_PLUGIN_PATH": str(tmp_path)} if way == "library" else {}
    assert run(BUILD / "tests" / "close_and_reuse", path, way, **options).stderr == ""
    assert read(path).ravel().tolist() == [i % 1000 + 3 for i in range(32 * 128 * 128)]


@pytest.mark.parametrize(
    "lack",
    ["no driver", pytest.param("a useless driver", marks=pytest.mark.needs("cc")), "no visible device"],
)
def test_without_a_gpu_asking_for_one_says_why_and_the_rest_works(stored, tmp_path, request, lack):
    script = """
for call in (h5warp.read, h5warp.load):
    try:
        call(dataset, device="cuda")
    except h5warp.GpuError as error:
        print(error)
use_the_cpu()
"""
    if lack == "no driver":
        if run_python("import ctypes; ctypes.CDLL('libcuda.so.1')", check=False).returncode == 0:
            pytest.skip("needs a machine without NVIDIA's driver")
        options, cause = {}, "no NVIDIA driver is installed"
    elif lack == "a useless driver":
        (tmp_path / "empty.c").write_text("int nothing;")
        run(
            "cc", "-shared", "-Wl,-soname,libcuda.so.1", tmp_path / "empty.c", "-o", tmp_path / "libcuda.so.1"
        )
        options, cause = {"LD_LIBRARY_PATH": f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"}, "driver"
    else:
        request.getfixturevalue("gpu")
        options, cause = {"CUDA_VISIBLE_DEVICES": ""}, "no CUDA-capable device"
    lines = run_python(START + script, stored, H5WARP_THREADS="1", **options).stdout.splitlines()
    assert [cause in line or "built without CUDA" in line for line in lines] == [True, True], lines
