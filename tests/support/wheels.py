"""A package index in a folder, and an environment that installs from it and from nowhere else."""

import json
import subprocess
import sys
import zipfile

from uv import find_uv_bin


class Index:
    def __init__(self, root, monkeypatch):
        self.wheels, self.python = root / "wheels", str(root / "venv/bin/python")
        self.wheels.mkdir(parents=True)
        links = json.dumps([str(self.wheels)])
        (root / "uv.toml").write_text(f"no-index = true\nfind-links = {links}\n")
        for name in ("PIP_FIND_LINKS", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_FIND_LINKS"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("UV_CONFIG_FILE", str(root / "uv.toml"))
        monkeypatch.setenv("UV_CACHE_DIR", str(root / "uv-cache"))
        monkeypatch.setenv("VIRTUAL_ENV", str(root / "venv"))
        self.uv("venv", "--python", sys.executable, root / "venv", cwd=root)

    def publish(self, name, version, source="", requires=()):
        """A wheel of one module, which knows its `VERSION`."""
        module = name.replace("-", "_")
        info = f"{module}-{version}.dist-info"
        fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        files = {
            f"{module}/__init__.py": f"VERSION = {version!r}\n{source}\n",
            f"{info}/METADATA": "\n".join([*fields, *(f"Requires-Dist: {r}" for r in requires)]),
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
        path = self.wheels / f"{module}-{version}-py3-none-any.whl"
        with zipfile.ZipFile(path, "w") as wheel:
            for member, text in files.items():
                wheel.writestr(member, text)
        return path

    def install(self, *requirements):
        self.uv("pip", "install", "--python", self.python, *requirements, cwd=self.wheels)

    def uv(self, *arguments, cwd):
        command = [find_uv_bin(), *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
