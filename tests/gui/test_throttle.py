from types import SimpleNamespace

from workbench.gui import throttle


def test_work_waits_for_the_picture_but_gets_on_however_often_it_asks(monkeypatch):
    now, flag = 0.0, throttle.ThrottlingEvent()

    def wait(seconds):
        nonlocal now
        now += seconds

    monkeypatch.setattr(throttle, "time", SimpleNamespace(monotonic=lambda: now))
    monkeypatch.setattr(throttle, "_picture_waits", False)
    monkeypatch.setattr(flag, "wait", wait)
    assert (flag.is_set(), now) == (False, 0)
    throttle.hold_back_work(True)
    for _ in range(1000):
        flag.is_set()
        now += 0.001
    assert 5 < now < 7
