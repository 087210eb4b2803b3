"""The scheduler asks the judge about one adder, and reuses the answers only where the masks are related alike."""

import pytest

from duomask import Options, compile_file
from duomask.backend.likeness import Likeness
from duomask.proof.decide import Judge

SUMS = "export fn f(out z: [u8; {0}], independent x: [u8; {0}], independent y: [u8; {0}]) {{ z = x + y }}"


@pytest.fixture
def compiled(source, monkeypatch):
    def run(text):
        questions, may_meet = [], Judge.may_meet

        def counting(judge, a, b, mirrored=False, thorough=True):
            questions.append(thorough)
            return may_meet(judge, a, b, mirrored, thorough)

        with monkeypatch.context() as patch:
            patch.setattr(Judge, "may_meet", counting)
            generated = compile_file(source(text), Options("rv32i"))
        assert generated.report.verdict == "proved"
        return generated, questions.count(False)

    return run


def test_adders_that_are_alike_share_their_answers(compiled, monkeypatch):
    shared, few = compiled(SUMS.format(4))
    monkeypatch.setattr(Likeness, "key", lambda self, a, b: None)
    apart, many = compiled(SUMS.format(4))
    assert 2 * few < many
    assert shared.report.functions[0].cycles == pytest.approx(apart.report.functions[0].cycles, rel=0.01)


def test_wrong_answers_to_the_scheduler_give_no_false_proof(source, monkeypatch):
    monkeypatch.setattr("duomask.backend.conflicts.Conflicts._may_meet", lambda *question: True)
    careless = compile_file(source(SUMS.format(1)), Options("rv32i"), allow_leaks=True)
    monkeypatch.undo()
    careful = compile_file(source(SUMS.format(1)), Options("rv32i"))
    (first,), (second,) = careless.report.functions, careful.report.functions
    assert first.verdict != "proved" or first.cycles > second.cycles
