"""What `devspan.opcheck` finds."""

import pytest

import devspan


def findings(op, *arguments):
    """The lines of opcheck's error."""
    with pytest.raises(
        AssertionError, match=f"^devspan: {op.__name__}.. failed opcheck:"
    ) as caught:
        devspan.opcheck(op, *arguments)
    return [line.strip() for line in str(caught.value).splitlines()[1:]]
