"""Long work answers Ctrl-C, and says that it is long."""

import signal
import threading
from concurrent.futures import CancelledError
from contextlib import suppress
from types import SimpleNamespace

import pandas as pd
import pytest
from support import ROUGH

import avbayes as avb
from avbayes import progress
from avbayes.bayes.nuts import Sampler
from avbayes.comparison import compare as job
from avbayes.cores import checkpoint, heeding_ctrl_c
from avbayes.frequentist import fitting, multistart
from avbayes.report import comparison as report

pytestmark = pytest.mark.filterwarnings("ignore:.*NOT CONVERGED")


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    """A process that was started in the background ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="module")
def small():
    return avb.simulate("early_mle", 3, seed=0, auditory=[1, 2, 3], visual=[1, 2, 3])


def interrupt(*_, **__):
    raise KeyboardInterrupt


def test_a_ctrl_c_that_a_library_swallows_still_stops_the_work():
    reached = []
    with pytest.raises(KeyboardInterrupt), heeding_ctrl_c():
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        reached.append("the checkpoint")
        checkpoint()
        reached.append("the end")
    assert reached == ["the checkpoint"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    checkpoint()


def test_pymcs_sampler_gives_no_fit_from_an_interrupted_run(small, monkeypatch):
    def swallowing(**_):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("pymc.sample", swallowing)
    with pytest.raises(KeyboardInterrupt):
        avb.fit(small, "early_mle", sampler="pymc", **ROUGH)


def test_the_largest_design_says_that_it_is_long_and_stops_between_small_pieces(
    monkeypatch, capsys
):
    levels, real, pieces, ended = list(range(100)), multistart.descend, [], []

    def descend(*arguments):
        real(*arguments)
        if threading.current_thread() is not threading.main_thread():
            pieces.append(len(arguments[5]))

    def run(*arguments, real=fitting._run):
        try:
            return real(*arguments)
        except CancelledError:
            ended.append("at a checkpoint")
            raise

    def interrupt_once_at_work(future):
        while not pieces and not future.done():
            threading.Event().wait(0.01)
        raise KeyboardInterrupt

    monkeypatch.setattr(multistart, "descend", descend)
    monkeypatch.setattr(multistart, "_BRIEF", 0)
    monkeypatch.setattr(fitting, "_run", run)
    monkeypatch.setattr(fitting, "result_of", interrupt_once_at_work)
    data = avb.simulate("early_mle", 1, seed=1, auditory=levels, visual=levels)
    with pytest.raises(KeyboardInterrupt):
        avb.crossvalidate(data, "early_mle", cores=1)
    assert ended and max(pieces) == multistart.LANES
    assert "will take roughly" in capsys.readouterr().err


def test_sharing_folds_out_in_pieces_changes_no_number(small, monkeypatch):
    whole = avb.crossvalidate(small, "early_mle,flmp", progress=False)
    monkeypatch.setattr(multistart, "_BRIEF", 0)
    monkeypatch.setattr(fitting, "_CELLS_PER_TASK", 1)
    monkeypatch.setattr(fitting, "_FEWEST_FOLDS", 5)
    monkeypatch.setattr(fitting, "_TASKS_AHEAD", 2)
    pieces = avb.crossvalidate(small, "early_mle,flmp", progress=False)
    pd.testing.assert_frame_equal(pieces.table, whole.table, check_exact=True)
    pd.testing.assert_frame_equal(pieces.parameters, whole.parameters, check_exact=True)


def test_refits_are_compiled_where_ctrl_c_reaches(small, tmp_path, monkeypatch):
    settings = ROUGH | {"least_squares": False, "out": tmp_path}
    result, threads = avb.compare(small, "early_mle,flmp", **settings), []

    def compiled(_):
        threads.append(threading.current_thread())
        raise KeyboardInterrupt

    monkeypatch.setattr(Sampler, "compiled", compiled)
    monkeypatch.setattr(report, "_content", interrupt)
    with pytest.raises(KeyboardInterrupt):
        avb.compare(small, "early_mle,flmp", target="subject", **settings)
    with pytest.raises(KeyboardInterrupt):
        avb.report(result, tmp_path)
    assert threads == [threading.main_thread()] * 2


@pytest.mark.parametrize(("subjects", "is_long"), [(10, False), (800, True)])
def test_a_long_comparison_says_so_before_it_samples(subjects, is_long, monkeypatch, capsys):
    monkeypatch.setattr(job, "sample_fit", interrupt)
    with pytest.raises(KeyboardInterrupt):
        avb.compare(avb.simulate("early_mle", subjects, seed=0), "early_mle,flmp", cores=2)
    assert ("this comparison will take roughly" in capsys.readouterr().err) == is_long


@pytest.mark.parametrize(("pieces", "said"), [(30, []), (304, ["roughly 20 minutes"])])
def test_any_stage_judges_its_length_by_its_first_pieces(pieces, said, monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(progress, "time", clock)
    with progress.progress("Counting", pieces) as note:
        for done in range(1, 20):
            clock.monotonic = lambda done=done: 60 + 4 * done  # a minute of compiling comes first
            note(done)
    lines = [line for line in capsys.readouterr().err.splitlines() if "will take" in line]
    assert lines == [f"Counting will take {words}. Ctrl-C stops it." for words in said]
