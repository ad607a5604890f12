"""Hold our learners against others: ``python -m benchmarks.league [table|late|lives|tune]``.

``table`` plays contextual bandits, ``late`` plays Gymnasium's control tasks, ``lives`` takes each
layer from rule learners with short lives, and ``tune`` searches for the peers' settings.
Run it from the root of the repository, with the extra ``league``.
"""

import argparse

from benchmarks.league.entrants import ENTRANTS, require
from benchmarks.league.held_out import HELD_OUT
from benchmarks.league.late import late_table
from benchmarks.league.short_lives import short_lives
from benchmarks.league.table import table
from benchmarks.league.tasks import TASKS
from benchmarks.league.tuning import FIRST_SEED, SEARCHES, tune

ELIGIBLE = {
    "table": [name for name, entrant in ENTRANTS.items() if entrant.make],
    "late": [name for name, entrant in ENTRANTS.items() if entrant.late or entrant.train],
    "lives": ["rules"],
    "tune": list(SEARCHES),
}


def main() -> None:
    """Print a table, or the trials and winners of the search."""
    given = _arguments()
    for name in given.entrants:
        require(f"The entrant {name}", ENTRANTS[name].needs)

    if given.what == "tune":
        if any(ENTRANTS[name].make for name in given.entrants):
            require("Loading the data sets", ["river"])
        for name in given.entrants:
            print(f"The best for {name}: {tune(name, given.seeds, given.workers)}\n")
        return

    count = given.seeds or (10 if given.what == "late" else 20)
    seeds = range(given.first_seed, given.first_seed + count)
    if given.what == "late":
        require("Playing the control tasks", ["gymnasium"])
        print(late_table(given.entrants, seeds, given.workers))
    elif given.what == "lives":
        require("Loading the data sets", ["river"])
        short_lives(seeds, given.workers)
    elif given.held_out:
        print(table(given.entrants, HELD_OUT, seeds, given.workers))
    else:
        require("Loading the data sets", ["river"])
        print(table(given.entrants, TASKS, seeds, given.workers))


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.league", description=__doc__)
    add = parser.add_argument
    add("what", nargs="?", default="table", choices=ELIGIBLE)
    add("--entrants", nargs="+", metavar="NAME", help=f"any of: {', '.join(ENTRANTS)}")
    add("--seeds", type=int, help="how many: by default 20, but 10 for late and a few for tune")
    add("--first-seed", type=int, default=0, help=f"tune always starts at {FIRST_SEED}")
    add("--workers", type=int, default=1, help="processes; times are truest with one")
    add("--held-out", action="store_true", help="play table on the ten held-out tasks")
    given = parser.parse_args()

    eligible = ELIGIBLE[given.what]
    given.entrants = given.entrants or eligible
    if unknown := [name for name in given.entrants if name not in eligible]:
        parser.error(f"{given.what} has no entrant {unknown[0]!r}. Choose: {', '.join(eligible)}.")
    if given.workers < 1 or given.first_seed < 0 or (given.seeds is not None and given.seeds < 1):
        parser.error("--seeds and --workers must be at least 1, and --first-seed at least 0.")
    if given.held_out and given.what != "table":
        parser.error("--held-out is only for table.")
    if given.first_seed and given.what == "tune":
        parser.error(f"tune takes no --first-seed, since its seeds start at {FIRST_SEED}.")
    return given


if __name__ == "__main__":
    main()
