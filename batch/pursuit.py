"""Print the pursuit paper's Table 1 with ``mesa.batch_run``: ``python batch/pursuit.py``."""

from batching import make_parser, run

from mesa_layered.pursuit import METRICS, PAPER_POLICIES, PursuitModel, paper_settings, paper_tables

if __name__ == "__main__":
    parser = make_parser(__doc__, PAPER_POLICIES)
    for name, default in paper_settings().items():
        parser.add_argument(f"--{name}", type=type(default[0]), nargs="+", default=default)
    options = parser.parse_args()
    settings = {name: getattr(options, name) for name in paper_settings()}
    try:
        run(PursuitModel, options, settings, METRICS, paper_tables)
    except ValueError as error:
        parser.error(str(error))
