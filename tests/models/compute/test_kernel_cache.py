import pytest

from flaneur.models.compute import kernel_cache


@pytest.mark.parametrize(
    "statement",
    [
        "from .helper import x",
        "from . import helper",
        "from ..area.helper import x",
        "import flaneur.models.area.helper",
        "from flaneur.models.area import (\n    other,\n    helper as h,\n)",
    ],
)
def test_a_kernels_key_follows_what_it_imports_however_indirectly(tmp_path, statement):
    def digest(name, deep, unrelated):
        folder = tmp_path / name / "area"
        folder.mkdir(parents=True)
        texts = {
            "kernel": statement,
            "helper": "from .deep import x",
            "deep": deep,
            "far": unrelated,
        }
        for module, text in texts.items():
            (folder / f"{module}.py").write_text(text)
        file = folder / "kernel.py"
        return kernel_cache.source_digest("flaneur.models.area.kernel", file, folder.parent)

    first = digest("first", "x = 1", "y = 1")
    assert digest("elsewhere", "x = 1", "y = 2") == first
    assert digest("edited", "x = 2", "y = 1") != first
