"""`verosim init`: write a study that runs as it is."""

import filecmp
import json
import shlex
import shutil
import sys
import sysconfig
from importlib.metadata import distribution, version
from pathlib import Path, PurePath, PureWindowsPath
from urllib.parse import urlsplit

from verosim.commands import SCAFFOLD
from verosim.commands.draft import Request, draft
from verosim.errors import InputError
from verosim.runner.fingerprints import LIBRARIES
from verosim.study.load import CONFIG
from verosim.study.reference import SCHEMA_FILE, json_schema

HEADER = f"""\
# yaml-language-server: $schema={SCHEMA_FILE}
# After a change, `verosim check` looks for faults and `verosim run` rebuilds what depends on it.
"""
COPIES = {
    "Snakefile": "Snakefile",
    ".gitignore": "gitignore",
    "profiles/default/config.yaml": "profiles/default/config.yaml",
    "profiles/slurm/config.yaml": "profiles/slurm/config.yaml",
}

Files = dict[str, str | Path]
"""For each path in the study, its text or the file to copy."""


def init(folder: Path, table: Request | None, github: bool) -> None:
    if folder.is_file():
        sys.exit(f"{folder} is a file. Name a folder for the study.")
    exists = (folder / CONFIG).exists()
    if exists and (table or not github):
        sys.exit(f"{folder / CONFIG} exists, and init never overwrites. Choose another folder, or edit that file.")
    files = {} if exists else _study_files(folder, table)
    try:
        _write(folder, files | (_github_files() if github else {}))
    except OSError as error:
        sys.exit(f"{error.filename or folder} cannot be written ({error.strerror}). Choose another folder.")
    if github and not _origin():
        print("Add a line to requirements.txt that says where GitHub can get verosim: verosim @ git+ADDRESS@COMMIT")
    print("Next:", cd_command(folder), "verosim run", sep="\n  ")


def cd_command(folder: PurePath) -> str:
    if not isinstance(folder, PureWindowsPath):
        return f"cd {shlex.quote(str(folder))}"
    # For both cmd.exe and PowerShell. The first knows only double quotes, and its cd stays on the same drive.
    return f'{"pushd" if folder.drive else "cd"} "{folder}"'


def _study_files(folder: Path, table: Request | None) -> Files:
    files: Files = {name: SCAFFOLD / source for name, source in COPIES.items()} | {SCHEMA_FILE: json_schema()}
    if table is None:
        data, path = SCAFFOLD / "example.csv", "data/plots.csv"
        config = (SCAFFOLD / "example.yaml").read_text(encoding="utf-8")
    else:
        data, path = table.data, _path_in_study(table.data, folder)
        config = _draft(table, folder.resolve().name, path)
    if not (folder / path).exists():
        files[path] = data
    elif not filecmp.cmp(data, folder / path, shallow=False):
        sys.exit(f"{folder / path} is another file, and init never overwrites. Move it, or choose another folder.")
    # The config comes last, so that an interrupted init can be repeated.
    return files | {str(CONFIG): HEADER + config}


def _path_in_study(data: Path, folder: Path) -> str:
    if data.resolve().is_relative_to(folder.resolve()):
        return data.resolve().relative_to(folder.resolve()).as_posix()
    return f"data/{data.name}"


def _draft(table: Request, title: str, path: str) -> str:
    if not table.data.is_file():
        sys.exit(f'--data: there is no file "{table.data}".')
    try:
        config, notices = draft(table, title, path)
    except InputError as error:
        lines = [f"{table.data}{', ' if each.key else ': '}{each}" for each in error.problems]
        sys.exit("\n".join([*lines, "Nothing was written. To give the data set a setting, add --set KEY=VALUE."]))
    for notice in notices:
        print(notice)
    return config


def _github_files() -> Files:
    libraries = ["snakemake", *(name for names in LIBRARIES.values() for name in names)]
    lines = ["# What the weekly rebuild installs: the versions that this study was started with.", *_origin()]
    lines += [f"{name}=={version(name)}" for name in sorted(libraries)]
    workflow = (SCAFFOLD / "github/publish.yml").read_text(encoding="utf-8")
    return {
        ".github/workflows/publish.yml": workflow.replace("PYTHON_VERSION", sysconfig.get_python_version()),
        "requirements.txt": "\n".join(lines) + "\n",
    }


def _origin() -> list[str]:
    """verosim's own requirement, if it came from a public address. Its bare name would ask PyPI, where it is not."""
    record = json.loads(distribution("verosim").read_text("direct_url.json") or "{}")
    address = urlsplit(record.get("url", ""))
    if "vcs_info" in record and address.scheme == "https" and "@" not in address.netloc:
        return [f"verosim @ git+{record['url']}@{record['vcs_info']['commit_id']}"]
    return []


def _write(folder: Path, files: Files) -> None:
    for name, content in files.items():
        target = folder / name
        if target.exists():
            print(f"Kept {target}, which was there already")
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, target)
        else:
            target.write_text(content, encoding="utf-8")
        print(f"Wrote {target}")
