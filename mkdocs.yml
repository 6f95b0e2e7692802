site_name: skembed
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
nav:
  - index.md
  - Guide:
      - guide/graphs.md
      - guide/choosing.md
      - guide/files.md
      - guide/reading.md
      - guide/pipelines.md
      - guide/link-prediction.md
      - guide/edge-splits.md
      - guide/new-nodes.md
      - guide/evaluation.md
      - guide/scaling.md
  - Methods:
      - methods/shared.md
      - methods/diffusion.md
      - methods/dane.md
      - methods/sanrl.md
      - methods/mvcdne.md
      - methods/dmgi.md
      - methods/node2vec.md
      - methods/asp2vec.md
  - benchmarks.md
  - limits.md
  - api.md
  - file-format.md
  - contributing.md
markdown_extensions:
  - pymdownx.superfences
validation:
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
            filters: ["!^_"]
