import multiprocessing

from replaymap.errors import InputError
from replaymap.training.ranks import renew_rendezvous


def test_no_rank_meets_in_the_file_of_an_earlier_run(tmp_path):
    (path := tmp_path / "rendezvous").write_text("the addresses of a killed run")
    context = multiprocessing.get_context("fork")
    seen = context.Queue()

    def rank(is_main):
        try:
            renew_rendezvous(path, is_main=is_main)
            seen.put(path.exists())
        except InputError as error:
            seen.put(str(error))

    early = context.Process(target=rank, args=(False,), daemon=True)
    early.start()
    early.join(0.3)
    renew_rendezvous(path, is_main=True)
    assert seen.get(timeout=30) is False
    context.Process(target=rank, args=(True,), daemon=True).start()
    assert "another `train`" in seen.get(timeout=30)
