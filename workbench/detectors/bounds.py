"""The ranges of stored parameters, which loading checks."""

from typing import Annotated

from pydantic import Field

Share = Annotated[float, Field(ge=0, le=1)]
Logit = Annotated[float, Field(ge=-100, le=100)]
Weight = Annotated[float, Field(ge=0, le=100)]
Positive = Annotated[float, Field(ge=1e-3, le=100)]
