"""The TOML file that lists the cameras and their recordings."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from workbench.core.errors import WorkbenchError
from workbench.project.jobs import parse_frames
from workbench.project.source import Source

MAX_BYTES = 16 << 20


def _beside_plan(path: Path, info: ValidationInfo) -> Path:
    assert info.context
    return info.context["folder"] / path


def _range_text(text: str) -> str:
    try:
        parse_frames(text)
    except WorkbenchError as error:
        raise ValueError(str(error)) from error
    return text


def _file_name(name: str) -> str:
    if not name.strip(". ") or any(letter in '<>:"/\\|?*' or letter < " " for letter in name):
        raise ValueError(f"{name!r} cannot name a file or folder")
    return name


File = Annotated[Path, AfterValidator(_beside_plan)]
Name = Annotated[str, AfterValidator(_file_name)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Footage(_Table):
    """A path alone stands for a table with only `video`."""

    video: File
    frames: Annotated[str, AfterValidator(_range_text)] | None = None
    detections: File | None = None
    truth: File | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        return {"video": given} if isinstance(given, str) else given

    @property
    def numbers(self) -> range | None:
        return parse_frames(self.frames) if self.frames else None


class Lesson(Footage):
    """What a camera's detector is adapted on."""

    labels: File | None = None
    rejects: File | None = None
    teacher: File | None = None


class Recording(Footage):
    name: Name | None = None

    @property
    def title(self) -> str:
        return self.name or self.video.stem + (f"-{self.frames}" if self.frames else "")


class Camera(_Table):
    name: Name
    recordings: list[Recording] = Field(min_length=1)
    adapt: Lesson | None = None
    method: str | None = None
    seed: int = Field(default=0, ge=0)
    detector: File | None = None
    layout: str | None = None
    object_class: str | int | None = Field(default=None, alias="class")
    min_height: float | None = Field(default=None, gt=0)
    aspect: float | None = None

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        _check_distinct([recording.title for recording in self.recordings], "recordings")
        return self

    @property
    def lessons(self) -> list[Lesson]:
        """The first that opens is used. A recording's truth is for scoring, so it is never learned from."""
        if self.adapt:
            return [self.adapt]
        return [
            Lesson.model_construct(video=one.video, frames=one.frames, detections=one.detections)
            for one in self.recordings
        ]

    def source(self, footage: Footage) -> Source:
        shared = self.model_dump(include={"detector", "layout", "object_class", "min_height"})
        return Source(detections=footage.detections, **shared)


class Plan(_Table):
    output: File = Field(default=Path("results"), validate_default=True)
    cameras: list[Camera] = Field(alias="camera", min_length=1)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        _check_distinct([camera.name for camera in self.cameras], "cameras")
        return self

    @property
    def inputs(self) -> list[Path]:
        tables = [table for camera in self.cameras for table in (camera, *camera.lessons, *camera.recordings)]
        return [value for table in tables for _, value in table if isinstance(value, Path)]


def read_plan(path: Path) -> Plan:
    """Paths in it are relative to its own folder."""
    if not path.is_file():
        raise WorkbenchError(f"{path}: no such file")
    if path.stat().st_size > MAX_BYTES:
        raise WorkbenchError(f"{path}: is over the limit of {MAX_BYTES >> 20} MB for a list of jobs")
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
        return Plan.model_validate(tables, context={"folder": path.absolute().parent})
    except ValidationError as error:
        problem = error.errors()[0]
        place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
        cause = (
            problem["msg"]
            .removeprefix("Value error, ")
            .replace("Extra inputs are not permitted", "unknown key")
        )
        raise WorkbenchError(f"{path}: {place + ': ' if place else ''}{cause}") from error
    except (ValueError, RecursionError) as error:
        raise WorkbenchError(f"{path}: is not TOML in UTF-8: {error}") from error


def _check_distinct(names: list[str], kind: str) -> None:
    seen = set()
    for name in map(str.casefold, names):  # as some file systems compare them
        if name in seen:
            raise ValueError(f"two {kind} are called {name!r}; give each its own name")
        seen.add(name)
