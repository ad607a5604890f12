"""Print the pursuit paper's Table 1 with ``mesa.batch_run``: ``python batch/pursuit.py``."""

from batching import make_parser, run

from mesa_layered.pursuit import MAIN_SETTINGS, METRICS, POLICIES, PursuitModel, paper_tables

if __name__ == "__main__":
    parser = make_parser(__doc__, POLICIES)
    for name, default in MAIN_SETTINGS.items():
        parser.add_argument(f"--{name}", type=type(default), nargs="+", default=[default])
    options = parser.parse_args()
    settings = {name: getattr(options, name) for name in MAIN_SETTINGS}
    try:
        run(PursuitModel, options, settings, METRICS, paper_tables)
    except ValueError as error:
        parser.error(str(error))
