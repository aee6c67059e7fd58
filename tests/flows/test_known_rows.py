import subprocess
import sys

import known_rows


def test_the_same_method_version_gives_the_same_rows(prefect_server):
    done = subprocess.run([sys.executable, known_rows.__file__], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
