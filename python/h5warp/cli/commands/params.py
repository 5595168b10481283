"""Print a setting as h5repack, nccopy and h5py spell it."""

import argparse
import shlex

from ... import FILTER_ID, PLUGIN_PATH
from ..._settings import mode_asked
from ..console.failure import UsageFailure
from ..settings.modes import describe_mode
from ..settings.options import FILTER_OPTIONS, add_options, options_in, settings_for, share_in


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", nargs="?", default="NAME", help="the name to put in")
    add_options(parser, FILTER_OPTIONS)


def run(arguments: argparse.Namespace) -> None:
    options, name = options_in(arguments), arguments.dataset
    if share := share_in(options):
        raise UsageFailure(
            f"only pack knows what {share} of a range is; give a number, which tune helps to find"
        )
    settings = settings_for(options)
    words = settings.filter_options
    listed = ",".join(map(str, words))
    # netCDF takes a bare number as signed.
    for_netcdf = ",".join(f"{word}{'u' * (word >= 2**31)}" for word in words)
    print(f"""\
# {describe_mode(mode_asked(words))}
export HDF5_PLUGIN_PATH={shlex.quote(PLUGIN_PATH)}
h5repack -f {shlex.quote(f"{name}:UD={FILTER_ID},0,{len(words)},{listed}")} in.h5 out.h5
nccopy -F {shlex.quote(f"{name},{FILTER_ID},{for_netcdf}")} in.nc out.nc

# h5py, after import h5warp or with the plugin alone
file.create_dataset({name!r}, data=array, **{settings!r})
file.create_dataset({name!r}, data=array, compression={FILTER_ID}, compression_opts={words})""")
