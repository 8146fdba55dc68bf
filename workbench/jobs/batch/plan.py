"""The TOML file that lists the cameras and their recordings."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from workbench.core.errors import WorkbenchError
from workbench.jobs.options import parse_aspect, parse_frames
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


def _as_names(given: Any) -> Any:
    names = given if isinstance(given, list) else [given]
    return [str(name) if isinstance(name, int) else name for name in names]


ClassNames = Annotated[tuple[str, ...], BeforeValidator(_as_names)]  # one name or number, or a list
Aspect = Annotated[
    float, BeforeValidator(lambda given: parse_aspect(given) if isinstance(given, str) else given)
]
File = Annotated[Path, AfterValidator(_beside_plan)]
Name = Annotated[str, AfterValidator(_file_name)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class VideoTable(_Table):
    """Footage, with the files that go with it. A path alone stands for a table with only `video`."""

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
        """The frames to use, or None for all."""
        return parse_frames(self.frames) if self.frames else None


class AdaptTable(VideoTable):
    """What a camera's detector is adapted on."""

    labels: File | None = None
    rejects: File | None = None
    teacher: File | None = None


class RecordingTable(VideoTable):
    """Footage that the adapted detector is run on."""

    name: Name | None = None

    @property
    def title(self) -> str:
        """The name of its file of boxes."""
        return self.name or self.video.stem + (f"-{self.frames}" if self.frames else "")


class CameraTable(_Table):
    """One `[[camera]]`: its base, what that is adapted on, and its recordings."""

    name: Name
    recordings: list[RecordingTable] = Field(min_length=1)
    adapt: AdaptTable | None = None
    method: str | None = None
    seed: int = Field(default=0, ge=0)
    detector: File | None = None
    layout: str | None = None
    classes: ClassNames = Field(default=(), alias="class")
    min_height: float | None = Field(default=None, gt=0)
    aspect: Aspect | None = None
    fps: float | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        _check_distinct([recording.title for recording in self.recordings], "recordings")
        return self

    @property
    def adapt_tables(self) -> list[AdaptTable]:
        """The first that opens is used. A recording's truth is for scoring, so it is never learned from."""
        if self.adapt:
            return [self.adapt]
        return [
            AdaptTable.model_construct(video=one.video, frames=one.frames, detections=one.detections)
            for one in self.recordings
        ]

    def source(self, footage: VideoTable) -> Source:
        """The base for that footage."""
        shared = self.model_dump(include={"detector", "layout", "classes", "min_height"})
        return Source(detections=footage.detections, **shared)


class Plan(_Table):
    """A whole batch file."""

    output: File = Field(default=Path("results"), validate_default=True)
    cameras: list[CameraTable] = Field(alias="camera", min_length=1)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        _check_distinct([camera.name for camera in self.cameras], "cameras")
        return self

    @property
    def inputs(self) -> list[Path]:
        """Every file that it names."""
        tables = [
            table for camera in self.cameras for table in (camera, *camera.adapt_tables, *camera.recordings)
        ]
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
