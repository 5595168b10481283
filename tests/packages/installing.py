import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def run(*command, check=True, **environment):
    """Without the variables that could lead to another h5warp, HDF5 or CUDA."""
    leads = ("PYTHON", "HDF5_PLUGIN", "H5WARP_", "LD_")
    clean = {name: value for name, value in os.environ.items() if not name.startswith(leads)}
    result = subprocess.run(
        [str(part) for part in command],
        env=clean | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (result.returncode == 0) == check, result.stdout
    return result.stdout


def pip_install(python, *arguments, **options):
    return run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", *arguments, **options
    )


def empty_environment(interpreter=sys.executable):
    """In the current folder. Returns its Python."""
    run(interpreter, "-m", "venv", "--without-pip", "venv")
    return Path("venv/bin/python").absolute()


def wheel_for(interpreter, packages):
    tag = run(interpreter, "-c", "import sys; print('cp%d%d' % sys.version_info[:2], end='')")
    return next(packages.glob(f"h5warp-*-{tag}-{tag}-*.whl"), None)
