"""Records the example server: python3 -m tests.recorder.demo FOLDER [--crash]"""
import argparse
import shutil
from pathlib import Path

from tests.support import recordings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--crash", action="store_true", help="end the run with a segmentation fault")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(recordings.demo(crash=options.crash).data, options.folder / "perf.data")


if __name__ == "__main__":
    main()
