"""Trees as netCDF files. A tree that has been read owes nothing more to its file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

import h5netcdf
import h5py
import numpy as np
import xarray as xr

from avbayes.bayes import lazy
from avbayes.bayes.fitted import Fitted
from avbayes.comparison.sealed import SealedFile, has_seal
from avbayes.cores import checkpoint, in_background
from avbayes.errors import InputError

_CHUNK = 32  # cells
_SQUEEZE = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
_COARSEST = 2**-7  # step to which a large log likelihood is rounded
_BY_DRAW_AND_CELL = ("log_likelihood", "posterior_predictive", "prior_predictive")
# An HDF5 comment, which says that a seal must follow. A copy made by xarray has neither.
_SEALED = b"sealed by avbayes"
# What HDF5, xarray and JSON raise on bytes that make no sense.
_NONSENSE = (OSError, ValueError, LookupError, RuntimeError, TypeError, AttributeError)


def prepare_writing() -> None:
    """xarray imports Dask at its first write, which fails while another thread uses xarray."""
    xr.Dataset().to_netcdf(engine="h5netcdf")


def write_tree(path: Path, tree: xr.DataTree) -> None:
    # HDF5 calls back into Python to write, and cannot survive a Ctrl-C there.
    in_background(_write, path, tree)


def read_tree(path: Path) -> xr.DataTree:
    try:
        with path.open("rb") as file:
            return in_background(_read, file)
    except _NONSENSE as error:
        raise InputError(
            f"{path} is missing or damaged ({error}). Run the comparison again to remake it."
        ) from error


def _split(tree: xr.DataTree) -> tuple[dict[str, xr.Dataset], dict[str, xr.Variable]]:
    """By path: the groups without their arrays of draws by cells, and those arrays."""
    groups, counts = {}, {}
    for node in tree.subtree:
        group = node.to_dataset(inherit=False).drop_encoding()
        has_count = node.name in _BY_DRAW_AND_CELL and "count" in node.data_vars
        if has_count and node["count"].dims[:3] == ("chain", "draw", "cell"):
            counts[node.path] = node["count"].variable
            group = group.drop_vars("count")
        groups[node.path] = group
    return groups, counts


def _slabs(count: xr.Variable) -> Iterator[slice]:
    """Runs of cells that are small enough to hold."""
    cells = count.sizes["cell"]
    step = _CHUNK * max(1, lazy.LARGEST_STORED * cells // (count.size * _CHUNK))
    for start in range(0, cells, step):
        checkpoint()
        yield slice(start, min(start + step, cells))


def _write(path: Path, tree: xr.DataTree) -> None:
    groups, counts = _split(tree)
    squeezed = {
        place: {name: _SQUEEZE for name in group if group[name].dtype == np.float32}
        for place, group in groups.items()
    }
    with SealedFile(path) as file:
        xr.DataTree.from_dict(groups).to_netcdf(file, engine="h5netcdf", encoding=squeezed)
        with h5netcdf.File(file, "r+") as root:
            for place, count in counts.items():
                _write_slabs(file, root[place], count)
        with h5py.File(file, "r+") as root:
            root["/"].id.set_comment(b".", _SEALED)
        file.seal()


def _write_slabs(file: SealedFile, group: h5netcdf.Group, count: xr.Variable) -> None:
    chains, draws, cells, *responses = count.shape
    # A large log likelihood is only there for other programs: `read_tree` computes it again.
    is_spare = count.dtype.kind == "f" and count.size > lazy.LARGEST_STORED
    stored = group.create_variable(
        "count",
        count.dims,
        np.float32 if is_spare else count.dtype,
        chunks=(chains, draws, min(_CHUNK, cells), *responses),
        **_SQUEEZE if is_spare or count.dtype.kind == "i" else {},
    )
    for slab in _slabs(count):
        file.raise_any_failure()
        values = count[:, :, slab].to_numpy()
        stored[:, :, slab] = (_rounded(values) if is_spare else values).astype(stored.dtype)


def _rounded(log_likelihood: np.ndarray) -> np.ndarray:
    """With few enough digits to compress, and enough for PSIS to see each cell's lower tail."""
    by_cell = np.sort(np.concatenate(log_likelihood).T.astype(np.float32, order="C"))
    tail = by_cell.shape[1] // 20
    width = by_cell[:, tail] - by_cell[:, tail // 2]
    step = 2.0 ** np.floor(np.log2(np.clip(np.nan_to_num(width / 32), 1e-30, _COARSEST)))
    return np.rint(log_likelihood / step) * step


def _read(file: BinaryIO) -> xr.DataTree:
    """From an open file, because xarray shares files that it opens itself by their path."""
    sealed = has_seal(file)
    with h5py.File(file, "r") as root:
        if not sealed and root["/"].id.get_comment(b".") == _SEALED:
            raise ValueError("its checksum is gone")
    file.seek(0)
    with xr.open_datatree(file, engine="h5netcdf", cache=False) as stored:
        groups, counts = _split(stored)
        for group in groups.values():
            checkpoint()
            group.load()
        for path, count in counts.items():
            if path == "/log_likelihood":
                found = _log_likelihood(count, Fitted(xr.DataTree.from_dict(groups)), sealed)
            else:
                found = _predicted_counts(count)
            groups[path] = groups[path].assign(count=found)
    return xr.DataTree.from_dict(groups)


def _log_likelihood(stored: xr.Variable, fitted: Fitted, sealed: bool) -> xr.Variable:
    """A large one is computed from the posterior when it is used, as in the fit that was saved."""
    is_small = stored.size <= lazy.LARGEST_STORED
    if is_small:
        stored = xr.Variable(stored.dims, stored.to_numpy())
    if is_small and sealed:
        return stored
    computed = lazy.by_cell(fitted.pointwise().log_likelihood, stored.shape, np.float64)
    if not sealed:  # without a checksum, this is what shows damage to either
        for slab in _slabs(stored):
            pair = stored[:, :, slab].to_numpy(), computed[:, :, slab].to_numpy()
            if not np.allclose(*pair, atol=_COARSEST if stored.dtype == np.float32 else 1e-8):
                raise ValueError("its log likelihood is not that of its posterior")
    return stored if is_small else computed


def _predicted_counts(stored: xr.Variable) -> xr.Variable:
    """Kept, mostly in a byte each, because another machine might draw other counts."""
    if stored.size <= lazy.LARGEST_STORED or stored.dtype.kind != "i":
        return xr.Variable(stored.dims, stored.to_numpy())
    by_cell: list[np.ndarray] = []
    for slab in _slabs(stored):
        counts = np.moveaxis(stored[:, :, slab].to_numpy(), 2, 0)
        by_cell.extend(counts.astype(np.min_scalar_type(counts.max()), order="C"))
    return lazy.by_cell(partial(_of_cells, by_cell), stored.shape, stored.dtype.type)


def _of_cells(by_cell: list[np.ndarray], cells: np.ndarray) -> np.ndarray:
    return np.stack([by_cell[cell] for cell in cells])
