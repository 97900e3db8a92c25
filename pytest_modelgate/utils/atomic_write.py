"""Writing a file so that a reader, or a kill, sees the old content or the new and nothing else."""

import os
import shutil
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path


def replace_file(path: Path, content: bytes, *, durable: bool = False) -> None:
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        if not (durable and _written_without_a_name(draft, content)):
            with draft.open("xb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _written_without_a_name(draft: Path, content: bytes) -> bool:
    """Linux can name a file after writing it, so a process that is killed leaves nothing."""
    with suppress(AttributeError, OSError), ExitStack() as stack:
        folder = os.open(draft.parent, os.O_RDONLY)
        stack.callback(os.close, folder)
        with os.fdopen(os.open(draft.parent, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
            os.link(f"/proc/self/fd/{file.fileno()}", draft.name, dst_dir_fd=folder)
            return True
    return False
