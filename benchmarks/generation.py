"""`generate`, as a whole process, beside the code generator that it drives."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml

from benchmarks import measure

SPEC = measure.ROOT / "spec/tools.yaml"
ROUNDS = 9


def enlarged(spec: dict[str, Any], times: int) -> dict[str, Any]:
    """Every copy of a layer has field names of its own, so no enumeration is shared."""
    layers = {}
    for copy in range(times):
        for name, layer in spec["layers"].items():
            fields = {f"c{copy}_{key}": field for key, field in layer["fields"].items()}
            for key in (key for key, field in fields.items() if "weight" in field):
                fields[key] = fields[key] | {"weight": f"c{copy}_{fields[key]['weight']}"}
            layers[f"{name}_{copy}"] = layer | {
                "fields": fields,
                "label": f"c{copy}_{layer['label']}",
            }
    return spec | {"layers": layers}


def main(folder: Path) -> None:
    large, out = folder / "large.yaml", folder / "out"
    large.write_text(yaml.safe_dump(enlarged(yaml.safe_load(SPEC.read_bytes()), 10)))

    def generate(spec: Path) -> None:
        shutil.rmtree(out, ignore_errors=True)
        measure.run([*measure.COMMAND, "generate", spec, "--out", out])

    bare: list[str | Path] = [sys.executable, "-m", "datamodel_code_generator"]
    bare += ["--input", measure.ROOT / "generated/schemas", "--input-file-type", "jsonschema"]
    bare += ["--output", folder / "bare", "--output-model-type", "pydantic_v2.BaseModel"]
    bare += ["--disable-warnings"]
    demo, tenfold, theirs = measure.race(
        ROUNDS, lambda: generate(SPEC), lambda: generate(large), lambda: measure.run(bare)
    )
    measure.slower("generate, against datamodel-codegen", demo, theirs, 1.5)
    measure.slower("generate, ten times the layers, against the demo", tenfold, demo, 3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
