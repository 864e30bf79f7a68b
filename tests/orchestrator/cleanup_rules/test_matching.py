from orchestrator.cleanup_rules import matching
from orchestrator.tpus import queries
from tpuyard.models.cleanup import Match


def test_a_tpu_that_changed_owner_before_it_was_locked_no_longer_concerns_the_rule(lab):
    tpu_id = lab.ask().id
    tpu = lab.read(lambda connection: queries.tpu_record(connection, tpu_id))
    assert matching.concerns("delete", Match(owner=tpu.owner), tpu)
    assert not matching.concerns("delete", Match(owner="earlier"), tpu)
