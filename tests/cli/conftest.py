import io

import pandas as pd
import pytest
from click.testing import CliRunner

from mfwm.cli import mfwm


@pytest.fixture
def run(monkeypatch):
    """Runs a command in this process, which saves a second of imports, and gives its table and its notes."""
    monkeypatch.setenv("MFWM_RULES", "")  # so that a rule file that the command names is forgotten

    def command(*arguments):
        done = CliRunner().invoke(mfwm, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == 0, done.stderr
        return pd.read_csv(io.StringIO(done.stdout)) if done.stdout else None, done.stderr

    return command
