site_name: mesa-layered
site_description: Layered learning for the agents of any Mesa model
strict: true
use_directory_urls: false # so that the built site opens from a folder
theme:
  name: readthedocs
  highlightjs: false # it would come from a CDN
  navigation_depth: 2
extra_css: [manual.css]
hooks: [docs/examples_hook.py]
exclude_docs: examples_hook.py
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
markdown_extensions:
  - pymdownx.superfences
  - pymdownx.highlight: { noclasses: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            merge_init_into_class: true
            inherited_members: true
            filters: # what the package uses within itself is no promise
              - "!^_"
              - "!^(how|make_learner|be_born|first_corners|wall_lengths|quiet_steps|catch_up|rearrange|holding|measuring|compiles|constants|settings|run|read_settings|register_agent|alterations|step_limit)$"
nav:
  - index.md
  - tutorial.md
  - How to:
      - rules.md
      - choosing.md
      - comparing.md
      - your-model.md
      - training.md
      - compiled.md
      - parallel.md
      - app.md
      - pettingzoo.md
  - Concepts:
      - concepts.md
      - learner.md
      - evolution.md
      - layers.md
      - fuzzy.md
  - The two papers:
      - pursuit-paper.md
      - pursuit.md
      - rescue-paper.md
      - rescue.md
      - maps.md
  - Models to copy:
      - models/wolf_sheep/README.md
      - models/keepaway/README.md
      - models/pole_balancing/README.md
      - models/pursuit/README.md
      - models/rescue/README.md
  - Reference:
      - reference.md
      - speed.md
      - limits.md
      - architecture.md
