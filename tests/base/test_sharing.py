"""Workers of a search train each setting once among them."""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, cross_val_score

import skembed
from skembed.base import _sharing
from skembed.base._cache import FITS
from skembed.base._cluster_store import ClusterStore
from skembed.base._entries import from_bytes, to_bytes
from skembed.base._folder_store import FolderStore
from skembed.base._searches import settings_of
from skembed.steps import OutputLength
from tests.helpers import assert_same_state, quick, with_classifier

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
SEEDS = {"emb__random_state": range(3)}


def seed_search(n_jobs=None, **parameters):
    pipeline = with_classifier(quick("DiffusionEmbedding", **parameters))
    return GridSearchCV(pipeline, SEEDS, cv=3, n_jobs=n_jobs, scoring="neg_log_loss")


def logger(log):
    """Return what makes a process log its trainings. Files beside the log steer the first one."""

    def install():
        fit = OutputLength.fit

        def logged(*arguments):
            with log.open("a") as file:
                print(os.getpid(), file=file)
            if log.read_text().split() == [str(os.getpid())]:
                if log.with_name("die").exists():
                    os.kill(os.getpid(), signal.SIGKILL)
                deadline = time.monotonic() + 20
                while log.with_name("stall").exists() and len(log.read_text().split()) < 2:
                    assert time.monotonic() < deadline, "the other worker only waits"
                    time.sleep(0.01)
            return fit(*arguments)

        OutputLength.fit = logged

    return install


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(OutputLength, "fit", OutputLength.fit)
    monkeypatch.setattr(FITS, "max_bytes", FITS.max_bytes)
    (path := tmp_path / "log").touch()
    logger(path)()
    return path


@pytest.fixture
def store(log, monkeypatch):
    """Make this process a worker."""
    monkeypatch.setattr(_sharing, "_worker_store", lambda: FolderStore(os.getpid()))
    return FolderStore(os.getpid())


def count(log):
    return len(log.read_text().split())


def fit_as_new_worker(graph, name="DiffusionEmbedding", **parameters):
    FITS.clear()
    return quick(name, **parameters).fit(graph)


def assert_like_serial(search, data):
    serial = seed_search(cache=False).fit(*data)
    assert_array_equal(search.cv_results_["mean_test_score"], serial.cv_results_["mean_test_score"])
    assert_same_state(search.best_estimator_["emb"], serial.best_estimator_["emb"])


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_a_waiting_worker_trains_a_later_setting_and_none_is_trained_twice(
    planted, log, backend, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(log.parent))
    log.with_name("stall").touch()
    options = {"initializer": logger(log), "inner_max_num_threads": 1} if backend == "loky" else {}
    with joblib.parallel_config(backend, **options):
        search = seed_search(2).fit(*planted)
        assert count(log) == 3
        assert len(set(log.read_text().split()[:2])) == 2
        assert not _sharing._PLANS
        skembed.clear_cache()
        cross_val_score(search.estimator, *planted, n_jobs=2)
        assert count(log) == 4
    assert_like_serial(search, planted)


def test_a_cluster_trains_each_setting_once_and_outlives_a_worker(planted, log):
    distributed = pytest.importorskip("distributed")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    cluster = distributed.LocalCluster(n_workers=2, **options)
    with cluster, distributed.Client(cluster) as client:
        client.register_worker_callbacks(logger(log))
        with joblib.parallel_config("dask", scatter=list(planted)):
            log.with_name("stall").touch()
            searches = [seed_search(-1).fit(*planted)]
            assert count(log) == 3
            assert len(set(log.read_text().split()[:2])) == 2
            assert not client.list_datasets()
            skembed.clear_cache()
            log.write_text("")
            log.with_name("die").touch()
            searches.append(seed_search(-1).fit(*planted))
            assert count(log) == 1 + 3
        address, pid = next(iter(client.run(os.getpid).items()))
        ClusterStore(client, address).write("key", b"fit", max_bytes=10)
        assert ClusterStore(client).read("key") == b"fit"
        os.kill(pid, signal.SIGKILL)
        while address in client.nthreads():
            time.sleep(0.01)
        assert ClusterStore(client).read("key") is None
        assert not client.list_datasets()
    assert not list(log.parent.glob("skembed-*"))
    for search in searches:
        assert_like_serial(search, planted)


def test_a_shared_fit_has_the_bits_of_its_own(make, planted, store, log):
    make().fit(planted[0])
    FITS.clear()
    shared = make().fit(planted[0])
    assert count(log) == 1
    assert_same_state(shared, make(cache=False).fit(planted[0]))
    assert count(log) == 2


@pytest.mark.parametrize("moment", ["fit", "write"])
def test_a_killed_worker_leaves_no_claim_and_no_half_entry(planted, store, log, moment):
    def write_half(path, data):
        with path.open("wb") as file:
            file.write(data[: len(data) // 2])
        os.kill(os.getpid(), signal.SIGKILL)

    def work():
        Path.write_bytes = write_half
        fit_as_new_worker(planted[0])

    if moment == "fit":
        log.with_name("die").touch()
    worker = multiprocessing.get_context("fork").Process(target=work)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_sharing, "_worker_store", lambda: store)
        worker.start()
    worker.join()
    assert (worker.exitcode, store.sizes()) == (-signal.SIGKILL, {})
    assert_same_state(fit_as_new_worker(planted[0]), fit_as_new_worker(planted[0]))
    assert count(log) == 2
    assert not (store.path / "draft").exists()


@pytest.mark.parametrize("fault", ["mode", "owner", "link", "damage", "full", "version", "size"])
def test_a_fault_only_loses_the_sharing(planted, store, log, monkeypatch, fault):
    def refuse(path, data):
        raise OSError(28, "No space left on device")

    expected = fit_as_new_worker(planted[0])
    (entry,) = store.path.glob("*.fit")
    if fault == "mode":
        store.path.chmod(0o770)
    elif fault == "owner":
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    elif fault == "link":
        store.path.symlink_to(store.path.rename(log.with_name("elsewhere")))
    elif fault == "damage":
        entry.write_bytes(entry.read_bytes()[:-100])
    elif fault == "full":
        entry.unlink()
        monkeypatch.setattr(Path, "write_bytes", refuse)
    elif fault == "version":
        monkeypatch.setattr(_sharing, "_code_version", lambda: "later")
    else:
        skembed.set_cache_size(0)
        assert not store.sizes()
    assert_same_state(fit_as_new_worker(planted[0]), expected)
    assert count(log) == 2


def test_a_worker_raises_the_error_of_its_fit(planted, store, monkeypatch):
    monkeypatch.setattr(OutputLength, "fit", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        fit_as_new_worker(planted[0])


def test_the_oldest_entries_make_room(store):
    for age, key in enumerate("abc"):
        store.write(key, b"1234", max_bytes=10)
        os.utime(store.path / f"{key}.fit", (age, age))
    assert store.sizes() == {"b": 4, "c": 4}


def test_one_process_and_uncached_searches_leave_the_disk_alone(planted, log):
    seed_search().fit(*planted)
    with joblib.parallel_config("threading"):
        seed_search(2).fit(*planted)
    with joblib.parallel_config("multiprocessing"):
        seed_search(2, cache=False).fit(*planted)
    assert not list(log.parent.glob("skembed-*"))


def test_folders_end_with_their_parent(log):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as killed:
        orphan = FolderStore(killed.pid).path
        killed.kill()
    assert orphan.exists()
    script = "import os, skembed; skembed.set_cache_size(1); print(os.listdir(os.getenv('TMPDIR')))"
    env = os.environ | {"TMPDIR": str(log.parent)}
    assert b"skembed-fits" in subprocess.check_output([sys.executable, "-c", script], env=env)
    assert not list(log.parent.glob("skembed-*"))


def test_entries_are_plain_data():
    value = {("a", 1): [np.float32(2), np.arange(3), None, (0.1, "b")]}
    assert repr(from_bytes(to_bytes(value))) == repr(value)
    for other in print, np.array([print]):
        with pytest.raises(TypeError):
            to_bytes(other)


def test_the_settings_of_a_random_search_are_foreseen_only_with_a_seed(planted):
    pipeline, grid = with_classifier(quick("DiffusionEmbedding")), {"emb__smoothing": range(9)}
    search = RandomizedSearchCV(pipeline, grid, n_iter=3, cv=2, random_state=0).fit(*planted)
    foreseen = [setting["smoothing"] for setting in settings_of(pipeline["emb"], search)]
    assert foreseen == list(search.cv_results_["param_emb__smoothing"])
    assert settings_of(pipeline["emb"], search.set_params(random_state=None)) == []
