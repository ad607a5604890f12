"""Print the rescue paper's scores with ``mesa.batch_run``: ``python batch/rescue.py``."""

from batching import make_parser, run

from mesa_layered.rescue import METRICS, PAPER_POLICIES, RescueModel, paper_settings, paper_tables

if __name__ == "__main__":
    parser = make_parser(__doc__, PAPER_POLICIES)
    for option in ("--site-size", "--sites", "--brigades"):
        parser.add_argument(option, type=int, nargs="+")
    parser.add_argument("--blockades", type=str.lower, choices=["false", "true"], nargs="+")
    parser.add_argument("--map", nargs="+", help="the folder of a RoboCup Rescue map")
    options = parser.parse_args()
    options.blockades = [word == "true" for word in options.blockades or ()]
    names = ("site_size", "sites", "brigades", "blockades", "map")
    given = {name: getattr(options, name) for name in names if getattr(options, name)}
    try:
        run(RescueModel, options, paper_settings(given), METRICS, paper_tables)
    except ValueError as error:
        parser.error(str(error))
