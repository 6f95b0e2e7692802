# Zensical builds the site from this file.
site_name: skembed
theme:
  font: false
  features: [content.code.copy, navigation.sections]
nav:
  - index.md
  - Guide:
      - guide/nodes.md
      - guide/pipelines.md
      - guide/links.md
      - guide/clustering.md
      - guide/serving.md
      - guide/scaling.md
      - guide/papers.md
  - Methods:
      - methods/shared.md
      - methods/diffusion.md
      - methods/dane.md
      - methods/sanrl.md
      - methods/mvcdne.md
      - methods/dmgi.md
      - methods/node2vec.md
      - methods/asp2vec.md
  - Reference:
      - reference/graphs.md
      - reference/tables.md
      - reference/reading.md
      - reference/edge-splits.md
      - reference/evaluation.md
      - reference/file-format.md
      - reference/api.md
  - benchmarks.md
  - limits.md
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
            extensions: [docs/reference/declared_parameters.py]
            filters: ["!^_"]
