import os
import subprocess
import sys

import pytest
from support import DCN, run_dcn


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["answer"], "no command 'answer'"),
        (["ask", "--context=x"], "--question"),
        (["ask", "--question=x", "--top_k=many"], "top_k"),
        (["ask", "--question=Who", "won?"], "Unexpected argument"),
        (["ask", "--question=x"], "either --context or --context_file"),
        (["ask", "--question=x", "--context_file=nonexistent.txt"], "nonexistent.txt"),
        (["ask", "--question=x", "--context=y", "--model=nonexistent"], "nonexistent is neither"),
        (["predict", "--data=a", "--output=b", "--epochs=1"], "epochs"),
        (["train", "--config=huge", "--train_data=a", "--output_dir=b"], "'huge'"),
        (["evaluate", "--flagfile=nonexistent"], "flagfile"),
    ],
)
def test_user_error_prints_one_line(arguments, message):
    result = run_dcn(*arguments)
    assert result.returncode
    assert not result.stdout
    [line] = result.stderr.splitlines()
    assert message in line


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="requires /dev/full")
def test_full_disk_for_stdout_prints_one_line():
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    with open("/dev/full", "w") as full_device:
        result = subprocess.run(
            [*DCN, "--version"], stdout=full_device, stderr=subprocess.PIPE, env=environment
        )
    assert (result.returncode, result.stderr) == (1, b"dcn: No space left on device\n")


@pytest.mark.parametrize(
    ("arguments", "text"), [("['--help']", "export"), ("['train', '-h']", "--pool_size")]
)
def test_help_imports_no_large_library(arguments, text):
    program = "import sys; sys.modules.update(tensorflow=None, pandas=None, pyarrow=None)\n"
    program += f"from dcn_keras.cli.main import run; run({arguments})"
    assert text in subprocess.check_output([sys.executable, "-c", program], text=True)
