# The Python reference. scripts/reference runs it.
site_name: dropjit for Python
docs_dir: python
strict: true
use_directory_urls: false # So that the pages work without a web server.
nav:
  - dropjit: index.md
  - dropjit.torch: torch.md
  - dropjit.jax: jax.md
  - dropjit.jax.nnx: nnx.md
theme:
  name: readthedocs
  highlightjs: false # It would be fetched from the web.
plugins:
  - mkdocstrings:
      handlers:
        python:
          paths: [../../python]
          options:
            extensions: [public_names.py]
            allow_inspection: false
            filters: public
            inherited_members: true
            merge_init_into_class: true
            heading_level: 1
            show_root_heading: true
            show_bases: false
            show_source: false
            show_attribute_values: false
            separate_signature: true
            show_signature_annotations: true
            annotations_path: source
            line_length: 90
