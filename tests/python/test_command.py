"""The `pixfuse` command. `./dev check-install` also builds and runs what `port` gives."""

import os
import subprocess
import sys

import pytest

import pixfuse as pf
from pixfuse.__main__ import main

OURS = "#include <pixfuse/opencv.hpp>\n"
ARITHM = "#include <opencv2/cudaarithm.hpp>\n"
CV = "using namespace cv;\n"
UNTOUCHED = r"""
// cv::cuda::add \
   cv::cuda::add
/* #include <opencv2/cudaarithm.hpp>
   cv::cuda::add */
auto a = "cv::cuda::add \" cv::cuda::add", b = R"x(" )" cv::cuda::add)x";
my::cv::cuda::add(); opencv::cuda::add(); cv::cudacodec::Format f; x.cuda::add();
cuda::GpuMat not_opencvs;
namespace cv::cuda { class Stream; }
"""


@pytest.fixture
def command(monkeypatch, capfdbinary):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pixfuse", *map(str, arguments)])
        main()
        output = capfdbinary.readouterr()
        return output.out, output.err.decode()

    return run


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (UNTOUCHED, UNTOUCHED),
        (
            ARITHM + '#include "opencv2/cudawarping.hpp"\n#include <opencv2/cudafilters.hpp> // Why.\n',
            OURS + "#include <pixfuse/opencv.hpp> // Why.\n",
        ),
        (f"#if A\n{ARITHM}#else\n{ARITHM}#endif", f"#if A\n{OURS}#else\n{OURS}#endif"),
        (
            ARITHM + """f(1'000, '"', cv :: cuda::abs, ::cv::cuda::Stream::Null(), '"');""",
            OURS + """f(1'000, '"', pixfuse::opencv::abs, ::pixfuse::opencv::Stream::Null(), '"');""",
        ),
        (
            ARITHM + CV + "cuda::GpuMat a; cuda::std::array<int, 2> b; cuda::atomic<int> c; ::cuda::abs(1);",
            OURS
            + CV
            + "pixfuse::opencv::GpuMat a; cuda::std::array<int, 2> b; cuda::atomic<int> c; ::cuda::abs(1);",
        ),
        (
            ARITHM + CV + "using namespace cuda; using cv::cuda::GpuMat; namespace gpu = cv::cuda;",
            OURS + CV + "using namespace pixfuse::opencv; using pixfuse::opencv::GpuMat; "
            "namespace gpu = pixfuse::opencv;",
        ),
        (
            '#include "pch.h"\n#ifdef A\n#include <a.h>\n#endif\ncv::cuda::GpuMat a;\n#include "late.h"',
            f'#include "pch.h"\n{OURS}#ifdef A\n#include <a.h>\n#endif\n'
            'pixfuse::opencv::GpuMat a;\n#include "late.h"',
        ),
        ("cv::cuda::GpuMat a;", OURS + "pixfuse::opencv::GpuMat a;"),
    ],
)
@pytest.mark.parametrize(
    ("encoding", "mark", "line_end"),
    [
        ("utf-8", "", "\n"),
        ("cp1252", "", "\r\n"),
        ("utf-8", "\ufeff", "\r\n"),
        ("utf-16-le", "\ufeff", "\r\n"),
    ],
)
def test_port_changes_code_alone_and_only_once(command, tmp_path, before, after, encoding, mark, line_end):
    def saved(text):
        return f"{mark}{text}\n// Größe".replace("\n", line_end).encode(encoding)

    file = tmp_path / "a.cpp"
    file.write_bytes(saved(before))
    for _ in range(2):
        command("port", "--write", file)
        assert file.read_bytes() == saved(after)


def test_without_write_it_shows_a_diff(command, tmp_path):
    file = tmp_path / "a.cu"
    file.write_text(ARITHM + "int a;")
    diff, summary = command("port", tmp_path)
    assert diff.decode() == (
        f"--- {file}\n+++ {file}\n@@ -1,2 +1,2 @@\n-{ARITHM}+{OURS} int a;\n\\ No newline at end of file\n"
    )
    assert summary == "1 of 1 files would change; --write changes them\n"
    assert file.read_text() == ARITHM + "int a;"


def test_what_is_lacking_is_listed_and_left(command, tmp_path):
    (tmp_path / "common.h").write_text(
        "#include <opencv2/cudacodec.hpp>\n" + CV + "using namespace cv::cuda;"
    )
    uses = (
        "cv::cuda::nonLocalMeans(a, b);\n"
        "cuda::fastNlMeansDenoising(a, b); fastNlMeansDenoising(c, d);\n"
        "meanShiftProc(a); own.meanShiftProc(a);\n"
    )
    (tmp_path / "main.cpp").write_text(uses)
    _, report = command("port", "--write", tmp_path)
    assert report.replace(f"{tmp_path}{os.sep}", "").splitlines() == [
        "common.h:1: pixfuse lacks opencv2/cudacodec.hpp",
        "main.cpp:1: pixfuse lacks cv::cuda::nonLocalMeans",
        "main.cpp:2: pixfuse lacks cv::cuda::fastNlMeansDenoising",
        "main.cpp:3: pixfuse lacks cv::cuda::meanShiftProc",
        "1 of 2 files changed",
    ]
    assert (tmp_path / "main.cpp").read_text() == uses


def test_a_folder_is_ported_whole_or_not_at_all(command, tmp_path):
    names = ["a.cpp", "deep/b.HPP", ".git/c.cpp", "notes.txt"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(ARITHM)
    (tmp_path / "a.cpp").chmod(0o750)
    (tmp_path / "link.cpp").symlink_to("a.cpp")
    with pytest.raises(SystemExit, match="No such file.*absent.cpp"):
        command("port", "--write", tmp_path, tmp_path / "absent.cpp")
    assert {(tmp_path / name).read_text() for name in names} == {ARITHM}

    command("port", "--write", tmp_path)
    assert [(tmp_path / name).read_text() for name in names] == [OURS, OURS, ARITHM, ARITHM]
    assert (tmp_path / "link.cpp").is_symlink() and (tmp_path / "a.cpp").stat().st_mode & 0o777 == 0o750
    assert not list(tmp_path.rglob("*.port"))


def test_info_and_warm(command):
    assert f"pixfuse {pf.__version__}\ncpu: " in command("info")[0].decode()
    with pytest.raises(SystemExit, match="pixfuse: warm: pixfuse needs sm_75 or later, not sm_30"):
        command("warm", "--arch", 30)
    assert (
        subprocess.check_output([sys.executable, "-m", "pixfuse", "--version"], text=True).strip()
        == pf.__version__
    )
