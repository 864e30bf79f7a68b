import re
from pathlib import Path


def test_the_data_folder_is_a_volume_that_the_service_may_write_to():
    recipe = (Path(__file__).parents[2] / "Dockerfile").read_text()
    folder = re.search(r"TPUYARD_DATA_DIR=(\S+)", recipe)[1]
    # Docker's older builder drops what is done to a folder after it has become a volume.
    assert re.search(rf"install -d -o tpuyard .*{folder}$(?s:.*)^VOLUME {folder}$", recipe, re.MULTILINE)
