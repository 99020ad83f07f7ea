import platform
import subprocess

from tests.service import town
from tests.service.harness import ODOGRAPH, Api, serving


def test_a_backup_restores_into_an_empty_install_with_the_same_answers(fleet, service, tmp_path):
    def odograph(*arguments):
        command = [*ODOGRAPH, *map(str, arguments)]
        return subprocess.run(command, env=service.env | on_conda, capture_output=True, text=True)

    def all_of(api):
        lists = ("trajectories", "uploads", "networks", "behaviour-models", "keys")
        return town.answers(api), [api.items(f"/v1/{name}") for name in lists]

    # The new install takes conda-forge's servers, so both kinds are tested where both exist.
    on_conda = {}
    fleet.upload(town.ROADS, "/v1/networks")
    fleet.upload(town.driving())
    town.settle(fleet)
    backup, target = tmp_path / "backup.zip", f"--data-dir={tmp_path / 'restored'}"
    assert odograph("backup", backup, f"--data-dir={service.data_dir}").returncode == 0
    assert backup.stat().st_mode & 0o077 == 0
    refused = odograph("restore", backup, f"--data-dir={service.data_dir}")
    assert "holds data" in refused.stderr
    assert "FAIL" not in odograph("doctor", f"--data-dir={service.data_dir}").stdout

    if platform.machine() == "x86_64":
        on_conda = {"ODOGRAPH_SYSTEM_SERVERS": "false"}
    (tmp_path / "torn.zip").write_bytes(backup.read_bytes()[:-100])
    assert "not a whole" in odograph("restore", tmp_path / "torn.zip", target).stderr
    assert odograph("doctor", target).returncode == 1
    assert odograph("restore", backup, target).stderr == ""
    with serving(tmp_path / "restored", 1, **on_conda) as new, Api(new, fleet.key) as restored:
        assert all_of(restored) == all_of(fleet)
        with Api(new, service.key) as first:
            assert {"restored", "first"} <= {key["name"] for key in first.items("/v1/keys")}
        more = town.driving(seed=1)[:500].assign(vehicle_id="new")
        assert restored.upload(more)["new_trajectories"] > 0
