import json
import shutil
from pathlib import Path

import pytest

from deepmimic.anim.clip_files import write_clip
from deepmimic.anim.clip_sets import load_motions
from deepmimic.util.errors import InputError
from support.helpers import WALK, stock_clip


def test_a_folder_gives_every_clip_and_names_the_rest(humanoid, capsys):
    Path("f").mkdir()
    for name in ("a.txt", "b.TXT", "c.json", "d.fbx"):
        shutil.copy(WALK, Path("f", name))
    write_clip(humanoid, stock_clip(), Path("f/take.bvh"))
    assert [Path(clip.name).name for clip in load_motions(Path("f"), humanoid)] == [
        "a.txt",
        "b.TXT",
        "c.json",
        "take.bvh",
    ]
    assert "left out ['d.fbx']" in capsys.readouterr().err


def test_a_misspelt_key_is_refused_and_a_foreign_one_named(humanoid, capsys):
    Path("k.txt").write_text(WALK.read_text().replace('"Loop"', '"Looping"'))
    Path("list.txt").write_text(json.dumps({"Motions": [{"File": str(WALK), "Wieght": 2}]}))
    for name, hint in (
        ("k.txt", "'Looping'. Did you mean Loop"),
        ("list.txt", "'Wieght'. Did you mean Weight"),
    ):
        with pytest.raises(InputError, match=hint):
            load_motions(Path(name), humanoid)
    extra = {"RightJoints": [3], "VelFilterCutoff": 6, "CycleSyncRootPos": True, "Author": "me"}
    Path("k.txt").write_text(json.dumps(json.loads(WALK.read_text()) | extra))
    assert load_motions(Path("k.txt"), humanoid)[0].loops
    assert capsys.readouterr().err == "k.txt: the key 'Author' is not used.\n"
