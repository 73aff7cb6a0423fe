"""Refusing pickles, which run code when they are loaded, with the lines that turn one into plain arrays."""

from pathlib import Path

from deepmimic.util.errors import InputError
from deepmimic.util.files import unused_name

TORCH_SUFFIXES = (".pt", ".pth")
PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", *TORCH_SUFFIXES)


def pickle_refusal(path: Path) -> InputError:
    """The lines know where GVHMR, WHAM and MDM keep a motion. GMR's is at the top."""
    name, suffix = repr(str(path)), path.suffix.lower()
    if suffix in TORCH_SUFFIXES:
        loading = ["import numpy, torch", f"data = torch.load({name}, 'cpu', weights_only=False)"]
    elif suffix == ".npy":
        loading = ["import numpy", f"data = numpy.load({name}, allow_pickle=True).item()"]
    elif suffix == ".npz":
        loading = [
            "import numpy",
            f"data = dict(numpy.load({name}, allow_pickle=True))",
            "data = next((v.item() for v in data.values() if v.shape == () and v.dtype == object), data)",
        ]
    else:
        loading = ["import joblib, numpy", f"data = joblib.load({name})"]
    lines = [
        *loading,
        "data = data.get('smpl_params_global', data.get(0, data))",
        f"numpy.savez({str(unused_name(path.with_suffix('.npz')))!r}, **data)",
    ]
    return InputError(
        f"{path}: is pickled, and is not loaded, as that could run code. If you trust it, save its arrays "
        "as NPZ: a human's global_orient, body_pose and transl, or a robot's root_pos, root_rot and dof_pos. "
        "In Python:" + "".join(f"\n  {line}" for line in lines)
    )
