"""The prover asks for no more memory than a small virtual machine has."""

import os

from duomask.proof import bdd


def test_bdds_work_in_half_a_gigabyte(monkeypatch):
    real = os.sysconf
    pages = 500_000_000 // real("SC_PAGE_SIZE")
    monkeypatch.setattr(os, "sysconf", lambda name: pages if name == "SC_PHYS_PAGES" else real(name))
    manager = bdd.manager(["mask", "secret"])
    mask, secret = manager.var("mask"), manager.var("secret")
    assert bdd.distinguish(manager.apply("xor", mask, secret), ["mask"], ["secret"]) is None
    assert bdd.distinguish(mask & secret, ["mask"], ["secret"])
