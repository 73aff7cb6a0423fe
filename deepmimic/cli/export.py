"""`deepmimic export`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deepmimic.anim.clip_files import write_clip
from deepmimic.cli.replay_options import SHARED_HELP, read_replay
from deepmimic.export.policy import export_policy, simulate
from deepmimic.util.errors import InputError
from deepmimic.util.options import describe, destination, number, option


@dataclass(frozen=True)
class ExportOptions:
    output: Path | None = option(None, destination, "or -o: motion.bvh, clip.txt or policy.onnx")
    seconds: float | None = option(
        None, number(0.1, 3600), "of motion (10, or the whole of a clip that ends)"
    )


HELP = f"""usage: deepmimic export --arg_file FILE | --model_files MODEL -o OUTPUT

{SHARED_HELP}
{describe(ExportOptions)}"""


def run(words: Sequence[str]) -> int:
    options, request = read_replay(
        ExportOptions, ["--output" if word == "-o" else word for word in words]
    )
    path = options.output
    if request.model is None:
        raise request.error(
            "scene", "kin_char has no policy. `motion resample` writes a clip as BVH."
        )
    if not path or path.suffix.lower() not in (".bvh", ".txt", ".json", ".onnx"):
        raise InputError(
            "Give -o and a name that ends in .bvh (motion), .txt (clip) or .onnx (policy)."
        )
    if path.suffix.lower() == ".onnx":
        print("Wrote " + " and ".join(map(str, export_policy(request, path))))
        return 0
    if path.exists() and any(
        path.samefile(own.name) for own in request.motions if Path(own.name).exists()
    ):
        raise InputError(
            f"{path}: is the policy's own clip. Choose another name, so that nothing is lost."
        )
    motion, fell = simulate(request, options.seconds)
    write_clip(request.character, motion, path)
    print(f"Wrote {path}: {motion.length:.2f} s" + ", up to where the character falls" * fell)
    return 0
