# Zensical reads this file.
site_name: tfgrads
docs_dir: build/pages # docs/gather_site.py fills it.
site_dir: build/site
use_directory_urls: false
extra_css: [site.css]
theme:
  font: false # Or each page would fetch one.
  features: [navigation.sections, navigation.tabs, navigation.footer, content.code.copy, toc.follow]
markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }
nav:
  - Start:
      - Overview: index.md
      - start.md
      - errors.md
      - promises.md
  - Guides:
      - Models: [porting.md, loading.md, importing.md, saving.md, training.md, accelerate.md, devices.md]
      - Gradients: [toolbox.md, custom-ops.md]
      - Families of ops: [language-models.md, linalg.md, sequences.md, signal.md, sparse.md]
      - Notebooks:
          - notebooks/1_tour.md
          - notebooks/2_fractional_pooling.md
          - notebooks/3_gradient_surgery.md
          - notebooks/4_benchmarks.md
          - notebooks/5_language_model.md
          - notebooks/6_stored_model.md
          - notebooks/7_accelerate.md
  - Reference:
      - Overview: reference/index.md
      - reference/nn.md
      - reference/math.md
      - reference/arrays.md
      - reference/linalg.md
      - reference/image.md
      - reference/signal.md
      - reference/sparse.md
      - reference/random.md
      - reference/models.md
      - reference/tools.md
      - reference/layers.md
      - reference/v1.md
      - reference/raw_ops.md
      - differences.md
      - coverage.md
      - CHANGELOG.md
  - Benchmarks: benchmarks.md
  - Internals: [architecture.md, CONTRIBUTING.md]
