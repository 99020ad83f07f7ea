from tests.service import history
from tests.service.topology import TARGETS


def test_random_operations_with_cancels_and_kills_end_as_a_clean_import_does():
    done, _, problems = history.run(operations=22, kills=len(TARGETS), check_every=22)
    assert not problems, "\n".join(problems)
    assert {f"kill {target}" for target in TARGETS} | {"cancel"} <= set(+done)
